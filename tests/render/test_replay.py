import base64
import gzip
import json
import re

from forensics.api.replay import replay, replay_page
from forensics.api.report import report, to_markdown
from forensics.render.replay.text import Pace, write_replay
from tests.support.answers import printed, shipped
from tests.support.cli import forensics
from tests.support.objects import manifest
from tests.support.stories import settings


def test_a_gap_is_printed_where_it_fell(plain):
    text = printed(write_replay, replay(plain), Pace())
    assert text.index("REVERTED") < text.index("GAP") < text.index("metadata.annotations")


def test_long_values_are_cut_where_they_differ(story):
    name = story.create(settings(text="x" * 500 + "old"))
    story.set(name, {"data.text": "x" * 500 + "new"})
    text = printed(write_replay, replay(story.save()), Pace())
    assert re.search(r'xold" ->\s+\.\.\.x+new"', text)


def test_the_page_is_the_same_in_every_run():
    pages = {
        forensics(
            "replay", shipped("three-loops"), "-o", "html", env={"PYTHONHASHSEED": seed}
        ).stdout
        for seed in "12"
    }
    assert len(pages) == 1


def test_a_secret_read_from_a_file_gives_the_same_output_each_time_and_no_value(story):
    values = [base64.b64encode(word).decode() for word in (b"hunter2", b"swordfish")]
    secret = story.create(manifest("v1", "Secret", "db", data={"password": values[0]}), "operator")
    story.set(secret, {"data.password": values[1]})
    story.set(secret, {"data.password": values[0]}, "operator")
    stream = story.file(*story.stream())

    def outputs():
        text = printed(write_replay, replay(stream), Pace())
        return text, replay_page(stream), to_markdown(report(stream))

    text, page, draft = outputs()
    assert (text, page, draft) == outputs()
    assert "<secret 000001> -> <secret 000002>" in text
    chunks = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])["chunks"]
    unpacked = "".join(gzip.decompress(base64.b64decode(chunk)).decode() for chunk in chunks)
    assert "password" in unpacked
    assert not any(value in text + page + draft + unpacked for value in (*values, "hunter2"))
