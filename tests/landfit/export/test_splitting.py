from collections import Counter, defaultdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from landfit import LandfitError, Sample, read_dataset
from landfit.export import export_dataset, parse_splits
from landfit.export.splitting import with_splits
from support.datasets import dataset, sample

SHARES = 2, 1, 1


def row(image, **fields):
    return Sample(
        Path(f"/{image}.png"), (), {key: value for key, value in fields.items() if value}, f"{image}.png"
    )


def splits_of(rows, shares=SHARES):
    return [each.fields["split"] for each in with_splits(dataset(*rows), shares)]


def rows_of(images, first=0):
    return [
        row(number, video=video, person=person)
        for number, (video, people) in enumerate(images, first)
        for person in people
    ]


people = st.sampled_from(["", *"abcdefgh"])
one_person_a_video = st.lists(
    st.tuples(people, st.sampled_from(["", "1", "2"])).map(lambda it: (it[1] and "".join(it), [it[0]]))
)
any_images = st.lists(
    st.tuples(st.sampled_from(["", "", "u", "v"]), st.lists(people, min_size=1, max_size=2))
)


@given(one_person_a_video, one_person_a_video, st.randoms())
def test_an_image_keeps_its_split_whatever_is_added(old, new, random):
    before = rows_of(old)
    after = before + rows_of(new, len(old))
    random.shuffle(after)
    later = dict(zip((each.name for each in after), splits_of(after), strict=True))
    assert [later[each.name] for each in before] == splits_of(before)
    assert "mixed" not in later.values()


@given(any_images, any_images)
def test_additions_that_link_people_leak_nothing_and_move_nothing(old, new):
    before = rows_of(old)
    after = before + rows_of(new, len(old))
    assert all(now in (then, "mixed") for then, now in zip(splits_of(before), splits_of(after), strict=False))
    found = defaultdict(set)
    for each, split in zip(after, splits_of(after), strict=True):
        for link in (each.name, *each.fields.items()):
            found[link] |= {split} - ({"mixed"} if link[0] == "person" else set())
    assert all(len(splits) <= 1 for splits in found.values())


def test_the_shares_are_met_and_one_more_image_moves_none():
    rows = [row(number) for number in range(5000)]
    assert splits_of(rows[:201], (80, 10, 10))[:200] == splits_of(rows[:200], (80, 10, 10))
    counts = Counter(splits_of(rows, (80, 10, 10)))
    assert [counts[each] for each in ("train", "val", "test")] == pytest.approx([4000, 500, 500], abs=60)


def test_given_splits_stay_and_draw_their_people_and_videos():
    given = [row(0, person="Ann", split="Testing"), row(1, video="v", split="val"), row(2, split="extra")]
    added = [row(3, person="ann "), row(4, video="v"), row(5)]
    assert splits_of(given + added, (1, 0, 0)) == ["Testing", "val", "extra", "test", "val", "train"]


def test_the_summary_says_what_was_kept_and_what_leaks(tmp_path):
    splits = {"a.png": "Train", "b.png": "test", "c.png": "../odd"}
    data = dataset(*(sample(tmp_path, name, split=split, person="ann") for name, split in splits.items()))
    said = str(export_dataset(data, tmp_path / "out", "coco", splits=SHARES))
    assert "keep their given split: 3." in said and "No image fell in val" in said
    assert "given several splits: 1 (person ann)" in said
    assert {each.image.name: each.fields["split"] for each in read_dataset(tmp_path / "out")} == splits


def test_impossible_splits_are_refused():
    assert (parse_splits("80/10/10"), parse_splits("0.9, 0.1")) == ((80, 10, 10), (0.9, 0.1, 0))
    for text in ("80", "a,b,c", "1,2,3,4", "0,0,0", "-1,1,1", "1,nan,1"):
        with pytest.raises(LandfitError, match="splits"):
            splits_of([row(0)], parse_splits(text))
