"""Incidents played against the real recorder, on real Flux."""

import time

import pytest

from tests.lab import FluxLab, flux_scenes
from tests.lab.incidents import INCIDENTS, afterwards
from tests.lab.incidents.incident import record
from tests.support.cli import forensics_json

pytestmark = pytest.mark.live

ON_FLUX = {name: each for name, each in INCIDENTS.items() if each.lab is FluxLab}


@pytest.mark.parametrize("incident", ON_FLUX.values(), ids=ON_FLUX)
def test_an_incident_gives_its_findings_and_no_others(flux, incident, tmp_path, record_property):
    path, audit_log = record(flux, incident.play, tmp_path, saved := tmp_path / "afterwards.rec")
    incident.check(forensics_json("explain", path), audited=False)
    incident.check(forensics_json("explain", path, "--with", audit_log), audited=True)
    afterwards.compare(path, saved, record_property)


def test_a_write_under_its_name_between_two_runs_is_not_taken_for_flux(flux, tmp_path):
    def play(lab, recording):
        flux_scenes.kustomized(lab, "forum")
        with recording():
            lab.reconcile("ks/forum")
            lab.patch("cm/settings", {"data": {"mode": "debug"}}, "forum")
            time.sleep(11)  # Beyond any lag that could still be that run's.
            patch = "--field-manager=kustomize-controller", "-p", '{"data":{"mode":"normal"}}'
            lab.kubectl("-n", "forum", "patch", "cm/settings", *patch, user="bob")

    path, audit_log = record(flux, play, tmp_path)
    [unaudited] = forensics_json("explain", path)["reverts"]
    assert (unaudited["mechanism"], unaudited["chain"]) == ("unknown", [])
    [audited] = forensics_json("explain", path, "--with", audit_log)["reverts"]
    assert (audited["mechanism"], audited["revert"]["user"]) == ("client", "bob")
