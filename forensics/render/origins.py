"""An origin as text."""

from textwrap import shorten

from forensics.render.terminal import Page, stamp, value_text
from forensics.results.causes import Confidence, Declaration, Origin, Place, Setting, short_revision

_LONGEST_PLACE = 200


def write_origin(page: Page, origin: Origin | None) -> None:
    if origin is None:
        return
    reason = origin.reason or ""
    doubt = "" if origin.confidence is Confidence.PROVEN else f"{origin.confidence.value}: "
    page.labelled("origin", *filter(None, [_position(origin), doubt + reason]))
    page.labelled("commit", *filter(None, [_commit(origin, dated=True)]))
    page.labelled("through", *map(_setting, origin.via))
    page.labelled("with", *map(_place, origin.parts))
    page.labelled("overrides", *map(_place, origin.overrides))
    if declared := origin.declared:
        value = value_text(declared.value) if declared.value else ""
        where = _position(declared) or ", ".join(map(_setting, declared.via))
        told = ", from ".join(filter(None, (value, where)))
        page.labelled("in Git", *filter(None, [told, _commit(declared, dated=True)]))
    page.labelled("note", *origin.notes)


def write_declaration(
    page: Page, declaration: Declaration | None, origin: Origin | None = None
) -> None:
    if declaration is None:
        return
    if page.verbose:
        page.labelled("set by", declaration.description)
    else:
        page.labelled("because", because_text(declaration, origin))
    write_files(page, declaration)


def because_text(declaration: Declaration, origin: Origin | None) -> str:
    value, in_template = declaration.value, declaration.source == "template"
    place = place_text(declaration)
    if origin and origin.file and declaration.evaluated:
        since = f", since {_commit(origin, dated=False)}" * bool(origin.commit)
        place = f"{origin.file}:{origin.line}{_doubt(origin)}{since}"
    elif in_template and value and not declaration.expression:
        place = ""
    if not (in_template and value):
        return f"it is set {'in' if declaration.source == 'git' else 'by'} {place}"
    says = f"says {value_text(value)}" if value.present else "has no such field"
    return ": ".join(filter(None, (f"its template {says}", place)))


def place_text(declaration: Declaration) -> str:
    """A template that could not be evaluated may go on for pages."""
    if declaration.evaluated:
        return declaration.description
    return shorten(declaration.description, _LONGEST_PLACE, placeholder=" ...")


def write_declared(page: Page, declaration: Declaration | None) -> None:
    """What a reconciler declares now."""
    if declaration:
        value = f"{value_text(declaration.value)}, from " if declaration.value else ""
        place = declaration.description if page.verbose else place_text(declaration)
        page.labelled("declares", value + place)
        write_files(page, declaration)


def names_commit(page: Page, declaration: Declaration | None, origin: Origin | None) -> bool:
    """Whether `write_declaration` has told of the origin's commit."""
    told = declaration and declaration.evaluated and origin and origin.file and origin.commit
    return bool(told) and not page.verbose


def _doubt(origin: Origin) -> str:
    return "" if origin.confidence is Confidence.PROVEN else f" ({origin.confidence.value})"


def write_files(page: Page, declaration: Declaration) -> None:
    page.labelled("look in", *filter(None, [files_text(declaration)]))


def files_text(declaration: Declaration) -> str:
    layered = declaration.source == "git" and len(declaration.files) > 1
    return (", then " if layered else ", ").join(declaration.files) + " (the last wins)" * layered


def write_commits(page: Page, git_log: str | None, *told: str) -> None:
    """The commits behind a finding or, with none known, the command that lists the suspects."""
    page.labelled("commit", *filter(None, told))
    if git_log and not any(told):
        page.command("commits", git_log)


def commit_text(origin: Origin | None, lead: str = "") -> str:
    """Empty if it has no commit."""
    if origin is None or not origin.commit:
        return ""
    return f"{lead}{_commit(origin, dated=True)}{_doubt(origin)}"


def doubts(*origins: Origin | None) -> list[str]:
    """Why these are not proven."""
    unsure = (x for x in origins if x and x.confidence is not Confidence.PROVEN and x.reason)
    return list(dict.fromkeys(f"{x.confidence.value}: {x.reason}" for x in unsure))


def origin_text(origin: Origin | None) -> str:
    """On one line; "" if it names neither a line nor a commit."""
    if origin is None:
        return ""
    line = origin.file and f"{origin.file}:{origin.line}"
    text = ", ".join(filter(None, (line, _commit(origin, dated=False))))
    return text and f"from {text}{_doubt(origin)}"


def _position(origin: Origin) -> str:
    if not origin.file:
        return ""
    return f"{origin.file}:{origin.line}, at {short_revision(origin.revision or '')}"


def _commit(origin: Origin, *, dated: bool) -> str:
    if not origin.commit:
        return ""
    when = f", {stamp(origin.time)}" if dated and origin.time else ""
    by = origin.author or "an unnamed author"
    return f'{short_revision(origin.commit)} by {by}{when}: "{origin.subject}"'


def _setting(setting: Setting) -> str:
    return f"{setting.field} of {setting.object}"


def _place(place: Place) -> str:
    where = _setting(place.setting) if place.setting else f"{place.file}:{place.line}"
    return f"{value_text(place.value)}, in {where}" if place.value else where
