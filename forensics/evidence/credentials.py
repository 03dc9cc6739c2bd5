"""Finds the credentials in URLs of any scheme, in plain text or in JSON at any depth of quoting."""

import re
from collections.abc import Callable

from forensics.kube.tokens import MASK, TOKEN

# Go writes & < > as escapes, which JSON inside a string then escapes again.
_ESCAPE = rb"\\+u00(?:26|3[ce])"
_URL = re.compile(rb'://(?:[^\s"\\]++|' + _ESCAPE + rb")*+")
_TELLING = re.compile(rb"[@=]")
_USER_PART = re.compile(
    rb"""(?<=://)(?:
        [^/?\#:',]* (?: :[^/?\#]* )?
        # A password may hold what ends an authority. A port is no password.
      | [^/?\#:',@\[]*+ : (?!\d{1,5}(?:[/,]|\?[\w.-]+=)) (?:(?!://)[^@])*+ (?:@[^/?\#@]*+)*
    )(?=@(?!sha\d+:))""",
    re.VERBOSE,
)
_PARAMETER = re.compile(rb"(?:[?&;#]|(?<=\\u0026))([\w.%\[\]-]++)=((?:[^&;#'<>\\]|\\+u003[ce])++)")
_CREDENTIAL = re.compile(
    rb"(?i)(?:token|secret|pass(?:w(?:or)?d|phrase)?|pwd|signature|credentials?|key(?:[-_]?id)?"
    rb"|auth(?:orization)?|jwt|hmac|session(?:[-_]?id)?|^(?:sig|sas|code|pw|pat))\]?$"
)
_PUNCTUATION = b").,:]}`"
#: What a template, a shell or a Vault plugin fills in later. Only a literal could be a value.
REFERENCE = re.compile(
    r"\{\{[^{}\"`]*\}\}|\$\{\w+\}|\$\(\w+\)|\$[A-Z]+(?:_[A-Z0-9]+)+|<path:[^<>\s]+>"
)
# With these, a user name alone is an account such as `git`. Elsewhere it is often a token.
_ACCOUNT_SCHEMES = (b"ssh", b"git", b"sftp", b"scp")


def replaced(raw: bytes, stand_in: Callable[[str], str]) -> bytes:
    """With a stand-in for each user part, and for each parameter that is named as a credential."""

    def hidden(written: bytes) -> bytes:
        text = _unescaped(written)
        if not text or text == MASK or TOKEN.fullmatch(text) or REFERENCE.fullmatch(text):
            return written
        return stand_in(text).encode()

    def parameter(found: re.Match[bytes]) -> bytes:
        if not _CREDENTIAL.search(found[1]):
            return found[0]
        whole = found[2]
        value = whole if REFERENCE.fullmatch(_unescaped(whole)) else whole.rstrip(_PUNCTUATION)
        return found[0][: -len(whole)] + hidden(value) + whole[len(value) :]

    def url(found: re.Match[bytes]) -> bytes:
        if not _TELLING.search(found[0]):
            return found[0]
        before = raw[max(found.start() - 4, 0) : found.start()]

        def user_part(user: re.Match[bytes]) -> bytes:
            _, colon, password = user[0].partition(b":")
            scheme = (before + found[0][: user.start() - 3])[-4:].lower()
            is_account = not colon and scheme.endswith(_ACCOUNT_SCHEMES)
            if is_account or REFERENCE.fullmatch(_unescaped(password)):
                return user[0]
            return hidden(user[0])

        return _PARAMETER.sub(parameter, _USER_PART.sub(user_part, found[0]))

    return _URL.sub(url, raw) if b"://" in raw else raw


def without_credentials(url: str) -> str:
    """One spelling of an address, whether its credentials are written, hidden or left out."""
    if "://" not in url:
        return url
    raw = _USER_PART.sub(b"", url.encode(errors="backslashreplace"), count=1)
    return raw.decode().replace("://@", "://", 1).partition("?")[0]


def _unescaped(written: bytes) -> str:
    plain = re.sub(_ESCAPE, lambda found: bytes([int(found[0][-2:], 16)]), written)
    return plain.decode(errors="replace")
