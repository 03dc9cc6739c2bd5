from tests.lab import tools


def test_a_test_that_moves_home_finds_the_programs_that_are_installed(monkeypatch, tmp_path):
    installed = tools.cache()
    monkeypatch.setenv("HOME", str(tmp_path))
    assert tools.cache() == installed
