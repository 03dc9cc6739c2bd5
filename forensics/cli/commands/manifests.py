"""`forensics manifests`."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from forensics.cli import options
from forensics.cli.formats import chosen
from forensics.cli.output import destination
from forensics.errors import UsageError


class Format(StrEnum):
    YAML = "yaml"
    JSON = "json"


def command(
    namespace: Annotated[
        str | None,
        Option(
            "--namespace",
            "-n",
            metavar="NAME",
            help="Run in this existing namespace, not in a new one called forensics.",
        ),
    ] = None,
    image: Annotated[
        str | None,
        Option("--image", metavar="IMAGE", help="The image that you built from the Dockerfile."),
    ] = None,
    storage: Annotated[str, Option("--storage", metavar="SIZE", help="The volume's size.")] = "5Gi",
    keep: Annotated[
        str, Option("--keep", metavar="DURATION", help="How much history to keep.")
    ] = "7d",
    resources: Annotated[
        list[str] | None,
        Option(
            "--resource",
            metavar="PLURAL.GROUP",
            help="Also allow reading this custom resource. Repeatable.",
        ),
    ] = None,
    secrets: Annotated[
        bool, Option("--secrets", help="Also allow reading Secrets. No value is ever stored.")
    ] = False,
    prometheus_operator: Annotated[
        bool,
        Option(
            "--prometheus-operator", help="Add a PodMonitor, and the alerts as a PrometheusRule."
        ),
    ] = False,
    rules: Annotated[
        bool, Option("--alert-rules", help="Print only the alerts, as a Prometheus rule file.")
    ] = False,
    output: Annotated[Format | None, options.OUTPUT] = None,
    out: options.Out = None,
) -> None:
    """Print what runs a recorder inside a cluster.

    That is a Deployment, a volume and read-only RBAC. Nothing is applied, and no cluster is asked.

    \b
    Examples:
      forensics manifests --image IMAGE | kubectl apply -f -
      forensics manifests -n argocd --resource rollouts.argoproj.io --keep 30d
      forensics manifests --alert-rules --out forensics.rules.yaml
    """
    import json

    import yaml

    from forensics.api.manifests import alert_rules, manifests

    output = chosen(output, out, Format.YAML)
    if rules and prometheus_operator:
        raise UsageError("--alert-rules and --prometheus-operator are two forms. Give one of them.")
    objects = manifests(
        namespace=namespace,
        image=image,
        storage=storage,
        keep=keep,
        resources=resources or (),
        secrets=secrets,
        prometheus_operator=prometheus_operator,
    )
    with destination(out) as stream:
        if output is Format.JSON:
            listing = {"apiVersion": "v1", "kind": "List", "items": objects}
            print(json.dumps(alert_rules() if rules else listing, indent=2), file=stream)
        else:
            yaml.safe_dump_all([alert_rules()] if rules else objects, stream, sort_keys=False)
