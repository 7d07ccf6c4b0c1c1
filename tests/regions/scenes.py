import cv2
import numpy as np

_RANDOM = np.random.default_rng(0)
ROOM = cv2.resize(_RANDOM.uniform(60, 160, (9, 16, 3)), (640, 360), interpolation=cv2.INTER_NEAREST).astype(np.uint8)
RED = (20, 20, 255)


def room_with(*boxes, colour=RED, image=ROOM):
    image = image.copy()
    for x1, y1, x2, y2 in boxes:
        image[max(y1, 0) : max(y2, 0), max(x1, 0) : max(x2, 0)] = colour
    return image


def walkers(seed, frames=40):
    """Shapes that enter, pass each other, stop and leave."""
    random = np.random.default_rng(seed)
    starts, sides = random.integers((-40, -20), (660, 340), (5, 2)), random.integers((14, 28), (40, 70), (5, 2))
    speeds, stops = random.integers(-7, 8, (5, 2)), random.integers(10, 2 * frames, (5, 1))
    corners = (starts + speeds * np.minimum(number, stops) for number in range(frames))
    return [room_with(*np.hstack([corner, corner + sides])) for corner in corners]


def boxes_of(results):
    return [sorted(result.detections.xyxy.round().astype(int).tolist()) for result in results]
