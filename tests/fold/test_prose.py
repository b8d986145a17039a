import random

from reconciler.coder.text import sanitize
from reconciler.fold.prose import reword


def test_rewording_gives_the_text_and_keeps_a_text_that_is_the_same():
    pieces = ["a", "b", " c", "d  ", "\n", "\n", "\n\n\n", "\r\n", " \n", "\u200b", "\t"]
    pick = random.Random(0)
    for _ in range(2000):
        written, other = ("".join(pick.choices(pieces, k=pick.randrange(12))) for _ in range(2))

        assert sanitize(reword(written, sanitize(other))) == sanitize(other), (written, other)
        assert reword(written, sanitize(written)) == written
