import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.collection.pool import NEAR_COPY_CELLS, Candidate, Pool, changed_cells, thumbnail_of
from edge.collection.splits import choose_splits
from edge.detection.boxes import Detections
from edge.detection.shapes import Size


def candidate(place, score=None, seconds=0):
    """Ten cells differ from the background, from `place` on."""
    thumbnail = np.full((3, 3072), 100, np.uint8)
    thumbnail[:, place : place + 10] = 200
    found = Detections(np.zeros((1, 4)), np.array([score or 0]), np.zeros(1, int))[: bool(score)]
    return Candidate("clip", "clip", seconds, Size(64, 48), thumbnail, None if score is None else found)


def chosen(count, candidates):
    pool = Pool(count, [])
    for each in candidates:
        pool.offer(each)
    return pool.members


def test_doubtful_frames_are_preferred_and_a_tenth_are_empty():
    scores = np.random.default_rng(0).permutation([0.0, 0.5, 0.98] * 40)
    members = chosen(20, [candidate(20 * number, score) for number, score in enumerate(scores)])
    assert sorted(each.found.scores.sum() for each in members) == [0] * 2 + [0.5] * 18


def test_a_model_that_finds_nothing_still_fills_the_set():
    assert len(chosen(20, [candidate(20 * number, 0.5 * (number == 7)) for number in range(50)])) == 20


def test_a_long_dull_stretch_does_not_crowd_out_a_short_busy_one():
    dull = [candidate(3 * (number % 4)) for number in range(300)]
    busy = [candidate(100 + 20 * number) for number in range(7)]
    assert set(busy) < set(chosen(8, [*dull[:150], *busy, *dull[150:]]))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 6), st.lists(st.tuples(st.integers(0, 30), st.sampled_from([0.0, 0.5, 0.99])), max_size=30))
def test_members_are_few_enough_and_know_their_distances(count, offers):
    members = chosen(count, [candidate(*offer) for offer in offers])
    assert bool(offers) <= len(members) <= count
    for member in members:
        gaps = [changed_cells(member.thumbnail, other.thumbnail) for other in members if other is not member]
        assert member.distance == min(gaps, default=np.inf) > NEAR_COPY_CELLS


def test_noise_is_no_difference_but_a_small_object_is():
    random = np.random.default_rng(0)
    first, second = (random.normal(level, 12, (720, 1280, 3)).astype(np.uint8) for level in (100, 106))
    assert changed_cells(thumbnail_of(first), thumbnail_of(second)) == 0
    second[300:340, 500:540] = 30
    assert changed_cells(thumbnail_of(first), thumbnail_of(second)) > NEAR_COPY_CELLS


def test_splits_are_stretches_which_later_frames_join():
    first = choose_splits([candidate(0, seconds=10 * number) for number in range(100)], [])
    order = "".join(split[0] for split in first.values())
    assert order.count("v") == 20 and order.count("tv") <= 3
    earlier = [("clip", frame.seconds, split) for frame, split in first.items()]
    later = list(choose_splits([candidate(0, seconds=10 * number + 4) for number in range(150)], earlier).values())
    assert later[:99] == list(first.values())[:99] and later[99:].count("val") == 10
