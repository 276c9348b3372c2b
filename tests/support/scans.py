"""Small DICOM files."""

import numpy as np
import pydicom

PATIENT = "Doe^Jane"
COUNTS = np.array([[0, 1000, 1100, 1200], [1300, 1400, 2000, 4000]], np.uint16)


def scan(path, pixels=COUNTS, kind="MONOCHROME2", syntax=None, **tags):
    data = pydicom.Dataset()
    data.PatientName, data.SOPClassUID = PATIENT, pydicom.uid.SecondaryCaptureImageStorage
    data.set_pixel_data(pixels, kind, 8 * pixels.itemsize)
    data.update(tags)
    if syntax and syntax.is_compressed:
        data.compress(syntax)
    elif syntax:
        data.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    data.save_as(path, enforce_file_format=True)
    return path
