"""The unit of a parameter, and the factor between two."""

from fractions import Fraction

import pytest

from mcpver.migrations.units import compare_units, find_unit


@pytest.mark.parametrize(
    ("old", "new", "scale"),
    [
        (["timeout_seconds"], ["timeout_ms"], 1000),
        (["timeoutMs"], ["timeout_s"], 0.001),
        (["amount", "The price in dollars."], ["amount_cents"], 100),
        (["maxKB"], ["max_bytes"], 1024),
        (["sizeMiB"], ["size_kib"], 1024),
        (["wait", "Seconds to wait, at most 5 minutes."], ["delay", "The delay (ms)."], 1000),
        (["days_back"], ["hours_back"], 24),
        (["timeout"], ["timeout_ms"], None),
        (["timeout", "In milliseconds."], ["timeout_ms"], None),
        (["price_min"], ["price_seconds"], None),
        (["requests_per_sec"], ["requests_per_hours"], None),
        (["kb_id"], ["bytes"], None),
        (["size_kb"], ["size_kib"], None),
        (["weight_kg"], ["length_cm"], None),
        (["age", "In days or in hours."], ["age_seconds"], None),
        (["limit", "Results are kept for 30 days."], ["count", "Results are kept for 12 hours."], None),
    ],
)
def test_the_scale_between_two_parameters(old, new, scale):
    change = compare_units(find_unit(*old), find_unit(*new))
    assert (change and change.scale) == scale


def test_a_kilobyte_has_either_size():
    change = compare_units(find_unit("size_kb"), find_unit("size_bytes"))
    assert [change.is_met_by(Fraction(scale)) for scale in (1000, 1024, 100)] == [True, True, False]
