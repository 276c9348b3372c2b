"""Label Studio's regions as a person draws them, given in pixels of the test images."""

from support.datasets import HEIGHT, WIDTH


def _region(id, kind, tag, x, y, value, details):
    place = {"x": (x + 0.5) / WIDTH * 100, "y": (y + 0.5) / HEIGHT * 100}
    size = {"original_width": WIDTH, "original_height": HEIGHT}
    return {"id": id, "type": kind, "from_name": tag, **size, "value": place | value, **details}


def point(label, x, y, id=None, **details):
    return _region(
        id or f"{label}{x}-{y}", "keypointlabels", "kp", x, y, {"keypointlabels": [label]}, details
    )


def box(id, x, y, width, height, label="object"):
    value = {"width": width / WIDTH * 100, "height": height / HEIGHT * 100, "rectanglelabels": [label]}
    return _region(id, "rectanglelabels", "box", x, y, value, {})


def relation(first, second):
    return {"type": "relation", "from_id": first, "to_id": second}


def tasks(*results, image="a.png"):
    """An export with a task for each result. The first is on `image`, and the others on 2.png and so on."""
    return [
        {"id": id, "data": {"img": image if id == 1 else f"{id}.png"}, "annotations": [{"result": result}]}
        for id, result in enumerate(results, start=1)
    ]
