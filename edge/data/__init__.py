"""Readers for each label format, giving one dataset type."""

from edge.data.dataset import Dataset, Sample
from edge.data.loading import load_dataset
from edge.data.splitting import with_validation_split

__all__ = ["Dataset", "Sample", "load_dataset", "with_validation_split"]
