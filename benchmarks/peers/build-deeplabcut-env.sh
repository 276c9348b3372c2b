#!/bin/sh
# Builds DeepLabCut's own environment in FOLDER, with PyTorch: over 6 GB. It needs python3 with venv.
set -eu
folder=$(realpath -m "${1:?usage: build-deeplabcut-env.sh FOLDER}")

[ -x "$folder/bin/python" ] || python3 -m venv "$folder"
"$folder/bin/python" -m pip install --quiet --no-compile deeplabcut==3.0.2 torch==2.14.1 torchvision==0.29.1
"$folder/bin/python" -c "import deeplabcut.pose_estimation_pytorch"
echo "DeepLabCut's Python is $folder/bin/python."
