"""A repository, and ApplicationSets that read it. A live test holds the controller to the same."""

from contextlib import closing
from pathlib import Path

from forensics.recipes.inputs import Inputs
from forensics.reconcilers.argocd.generators import applications
from forensics.sources.git.workshop import LocalWorkshop
from tests.lab.objects import ARGO, manifest

FILES = {
    "apps/cart/notes.txt": "",
    "apps/Mail_Room/notes.txt": "",
    "apps/old/notes.txt": "",
    "apps/.hidden/notes.txt": "",
    "apps/cart/inner/notes.txt": "",
    "envs/prod/env.yaml": "env: prod\nauto: yes\nbig: 1000000\nratio: 0.5\nzones: [a, b]\n"
    "owner: {team: Pay Ments}\n",
    "envs/eu/test/env.yaml": "env: test\nauto: false\nbig: 999999\nratio: 0.00001\nzones: [c]\n"
    "owner: {team: shop}\n",
    "envs/skip/env.yaml": "env: skip\n",
    "regions.json": '[{"region": "eu", "tier": 1}, {"region": "us", "tier": 2}]',
}
_ENVS = [{"path": "envs/*/env.yaml"}, {"path": "envs/skip", "exclude": True}]
_APPS = [{"path": "apps/old", "exclude": True}, {"path": "apps/*"}]
_PATCH = """\
metadata:
  finalizers: [example.com/mine]
spec:
  project: other
  revisionHistoryLimit: null
  {{- if .auto }}
  syncPolicy:
    syncOptions:
    {{- range $zone := .zones }}
    - Zone={{ $zone | upper }}-{{ $.env }}
    {{- end }}
  {{- end }}
"""


def application_set(url, name, generators, suffix, note="", go=True, **spec):
    """Each child is called NAME-SUFFIX, and has the note as an annotation."""
    template = {
        "metadata": {"name": f"{name}-{suffix}", "annotations": {"note": note or "none"}},
        "spec": {
            "project": "default",
            "revisionHistoryLimit": 3,
            "source": {"repoURL": url, "targetRevision": "main", "path": "apps/cart"},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": "default"},
        },
    }
    spec = {"goTemplate": go, "generators": generators, "template": template, **spec}
    return manifest(ARGO, "ApplicationSet", name, "argocd", spec=spec)


def examples(url):
    """Each ApplicationSet, with the note of each child by its suffix."""

    def git(**spec):
        return {"git": {"repoURL": url, "revision": "main", **spec}}

    def matrix(*generators, **more):
        return {"matrix": {"generators": list(generators), **more}}

    def case(name, generators, suffix, note, expected, **spec):
        return name, (application_set(url, name, generators, suffix, note, **spec), expected)

    own = {"metadata": {"labels": {"own": "yes"}}, "spec": {"source": {"path": "apps/old"}}}
    envs = {"list": {"elements": [{"name": "prod"}, {"name": "eu/test"}]}}
    eu = {"selector": {"matchExpressions": [{"key": "tier", "operator": "In", "values": ["1"]}]}}
    cases = [
        case(
            "folders",
            [git(directories=_APPS, values={"v": "at-{{path.basename}}"})],
            "{{ path.basenameNormalized }}",
            "{{path}} {{path[0]}} {{values.v}} {{ unknown }}",
            {
                "cart": "apps/cart apps at-cart {{ unknown }}",
                "mail-room": "apps/Mail_Room apps at-Mail_Room {{ unknown }}",
            },
            go=False,
        ),
        case(
            "flat",
            [git(files=_ENVS, pathParamPrefix="p")],
            "{{env}}",
            "{{auto}} {{big}} {{ratio}} {{zones.0}} {{owner.team}} {{p.path}}/{{p.path.filename}}",
            {
                "prod": "true 1e+06 0.5 a Pay Ments envs/prod/env.yaml",
                "test": "false 999999 1e-05 c shop envs/eu/test/env.yaml",
            },
            go=False,
        ),
        case(
            "rich",
            [git(files=_ENVS, template=own)],
            "{{ .owner.team | normalize }}",
            '{{ index .path.segments 1 }} {{ dig "none" "x.y" . }} {{ .big }} {{ toJson .zones }}',
            {"pay-ments": 'prod x.y 1e+06 ["a","b"]', "shop": 'eu x.y 999999 ["c"]'},
            goTemplateOptions=["missingkey=error"],
            templatePatch=_PATCH,
        ),
        case(
            "nested",
            [
                matrix(
                    matrix(envs, git(files=[{"path": "envs/{{ .name }}/env.yaml"}])),
                    git(files=[{"path": "regions.json"}], values={"v": "{{.region}}{{.tier}}"})
                    | eu,
                )
            ],
            "{{ .env }}-{{ .region }}",
            "{{ .path.path }} {{ .values.v }}",
            {"prod-eu": "envs/prod eu1", "test-eu": "envs/eu/test eu1"},
            syncPolicy={"preserveResourcesOnDeletion": True},
        ),
        case(
            "listed",
            [
                matrix(
                    git(files=[{"path": "envs/prod/env.yaml"}]),
                    {
                        "list": {
                            "elements": [],
                            "elementsYaml": "[{{ .owner | toJson }}, {team: b}]",
                        }
                    },
                )
                | {"selector": {"matchLabels": {"team": "b", "owner.team": "Pay Ments"}}},
                {"list": {"elements": [{"team": "c", "env": "dev"}], "template": own}},
            ],
            "{{ .team }}",
            "{{ .env }}",
            {"b": "prod", "c": "dev"},
        ),
    ]
    return dict(cases)


def generated(repo, parent):
    with closing(LocalWorkshop([Path(repo.folder)])) as workshop:
        head = repo.head()
        read = (c._replace(revision=head) for c in applications.checkouts(parent))
        inputs = Inputs(tuple(map(workshop.checkout, read)), {})
        return applications.generate(parent, inputs, workshop)
