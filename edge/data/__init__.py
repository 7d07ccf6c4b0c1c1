"""YOLO, Pascal VOC and COCO readers, giving one dataset type."""
