"""Steps that each bring an older file's document up by one version, in memory."""

from typing import Any, TypeAlias

Document: TypeAlias = dict[str, Any]


def _from_1(document: Document) -> None:
    """Version 2 stores three things that were constants."""
    content = document["content"]
    if document["format"] == "landfit-adaptation":
        content["sizes"] = {"aom": [130, 220], "aom-holistic": [24, 44, 80]}.get(content["method"], [])
    else:
        content[1]["lean"] = 0.0
        for level in content[1]["levels"] if document["method"] == "aom" else ():
            level["trust"] = 0.6


def _from_2(document: Document) -> None:
    """Version 3 gives each record a type and keys of its own, and puts all of a fitter under one key."""
    content = document.pop("content")
    document |= {"left_out": [], "seen": None, "examples": None}
    if document["format"] == "landfit-adaptation":
        document |= {key: content.pop(key) for key in ("method", "names", "points")}
        document |= {"labels": content["count"], "summary": {"type": "group", **content}}
        return
    keys = {"family": "prior", "freedom": "noise", "lean": "label_bias", "trust": "blend"}
    types = {"shapes": "shape_model", "stages": "experts", "levels": f"{document['method']}_level"}

    def typed(value: Any, key: str) -> Any:
        if isinstance(value, list):
            return [typed(item, key) for item in value]
        if not isinstance(value, dict) or "array" in value:
            return value
        renamed = {keys.get(old, str(old)): item for old, item in value.items()}
        return {"type": types.get(key, key)} | {new: typed(item, new) for new, item in renamed.items()}

    layout, fitter = content
    fitter |= {"method": document["method"], "anchors": {"reference": layout["anchored"]}}
    fitter["correction"] = next(iter(fitter.pop("corrections")), None)
    document |= {"points": layout["points"], "fitter": typed(fitter, "deformable")}


def _from_3(document: Document) -> None:
    """Version 4 knows of hands, and may hold a pretrained detector."""
    if document["format"] == "landfit-model":
        document["fitter"]["hands"] = {"type": "hands", "reference": None, "either": False}


MIGRATIONS = {1: _from_1, 2: _from_2, 3: _from_3}
