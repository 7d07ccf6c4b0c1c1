"""NNCF's stock quantisation, for the peers' environment: python stock_nncf.py MODEL.onnx IMAGES.npy OUT.xml"""

import os
import sys

os.environ |= {"OPENVINO_TELEMETRY_OPTOUT": "1", "NNCF_CI": "1"}

import nncf
import numpy as np
import openvino

if __name__ == "__main__":
    images = nncf.Dataset(list(np.load(sys.argv[2]).transpose(0, 3, 1, 2)[:, None]))
    model = nncf.quantize(openvino.Core().read_model(sys.argv[1]), images, preset=nncf.QuantizationPreset.MIXED)
    openvino.save_model(model, sys.argv[3], compress_to_fp16=False)
