"""What format 1 stores as a sentence."""

import pytest

from forensics.evidence.narrowing import WHOLE, Narrowing


@pytest.mark.parametrize(
    ("stored", "narrowing"),
    [
        ("", WHOLE),
        ("team=shop,tier in (a, b)", Narrowing(selectors=("team=shop,tier in (a, b)",))),
        ("what belongs to shop, cart", Narrowing(apps=("shop", "cart"))),
        (
            "a=b; owners of recorded objects; exported for namespace shop",
            Narrowing(("a=b",), owners=True, exports=("namespace shop",)),
        ),
    ],
)
def test_it_is_read_and_written_as_format_1_has_it(stored, narrowing):
    assert (Narrowing.from_format_1(stored), str(narrowing)) == (narrowing, stored)
