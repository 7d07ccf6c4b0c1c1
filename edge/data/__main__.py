"""Check a dataset: print its splits, its classes and every problem found."""

from collections import Counter

from edge.cli import Parser, run_command
from edge.data import load_dataset


def main() -> None:
    parser = Parser(prog="edge-yolo data", description=__doc__)
    parser.add_argument("dataset", help="a dataset's folder, or its data.yaml, .data, .json or .xml file")
    dataset = load_dataset(parser.parse_args().dataset)
    print(f"format: {dataset.format}")
    for split, samples in dataset.splits.items():
        boxes = Counter(class_id for sample in samples for class_id in sample.class_ids.tolist())
        backgrounds = sum(not len(sample.xyxy) for sample in samples)
        print(f"{split}: {len(samples)} images, {backgrounds} of them backgrounds, {boxes.total()} boxes")
        for class_id, name in enumerate(dataset.class_names):
            print(f"{boxes[class_id]:>9}  {name}")
    print(f"problems: {len(dataset.problems)}", *dataset.problems, sep="\n")


if __name__ == "__main__":
    run_command(main, "evaluate")
