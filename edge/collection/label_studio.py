"""What Label Studio imports: tasks with the model's boxes as predictions, and the interface to correct them in."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

from edge.detection.boxes import Detections
from edge.detection.shapes import Size


def interface(class_names: Sequence[str]) -> str:
    labels = "".join(f"    <Label value={quoteattr(name)}/>\n" for name in class_names)
    return (
        '<View>\n  <Image name="image" value="$image" zoom="true"/>\n'
        f'  <RectangleLabels name="label" toName="image">\n{labels}  </RectangleLabels>\n</View>\n'
    )


def task(image: str, size: Size, labels: Detections | None, class_names: Sequence[str], model: str) -> dict[str, Any]:
    """`image` is a path within the dataset, and `labels` are fractions of it."""
    data = {"data": {"image": f"/data/local-files/?d={quote(image)}"}}
    if labels is None:
        return data
    kind = {"type": "rectanglelabels", "from_name": "label", "to_name": "image"}
    kind_and_size = kind | {"original_width": size.width, "original_height": size.height}
    rows = zip((100 * labels.xyxy).tolist(), labels.scores.tolist(), labels.class_ids.tolist(), strict=True)
    results = [
        kind_and_size
        | {"id": f"box{number}", "score": round(score, 3)}
        | {"value": {"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1, "rectanglelabels": [class_names[index]]}}
        for number, ((x1, y1, x2, y2), score, index) in enumerate(rows)
    ]
    return data | {"predictions": [{"model_version": model, "result": results}]}
