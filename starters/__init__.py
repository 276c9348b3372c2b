"""Rebuilds the starter models from the dense189 set.

    python -m starters DATA            # Takes about seven CPU minutes, and is seeded.
    pytest tests/landfit/starters
    python -m benchmarks DATA --only starter --write docs/performance.md

Rebuild after any change to the trainer, and keep each file under 5 MB. DATA/dense189/labels.csv lists the
neutral photos, in the order of `face189`. Each London photo is `*_neutral.jpg`, beside its `*_smiling.jpg`.

`portraits` cuts out the 142 neutral photos. A model of their synthetic smiles labels the 102 real smiles, and
the least sure tenth is dropped. `rendering` makes 1,050 varied pictures of them all, and `points` derives the
68 points from the 189. `face68` also trains on 200 drawn faces.

wild68's training rows served to choose those weights and the amounts of variation, but none of them trains.
`python -m starters.offsets DATA/wild68/labels.csv` prints each point's mean offset from their labels: 1.2% of
the eye distance on average and 2.6% at most. About 1% of that is a sideways bias in those labels.
"""
