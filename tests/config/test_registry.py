from itertools import pairwise

from reconciler.kinds.registry import all_kinds, file_order, kind_at


def test_each_kind_is_registered_under_its_own_key():
    assert [kind_at(kind.path) for kind in all_kinds()] == list(all_kinds())


def test_the_order_of_a_file_is_that_of_the_registry():
    assert all(file_order(one.path) < file_order(other.path) for one, other in pairwise(all_kinds()))
