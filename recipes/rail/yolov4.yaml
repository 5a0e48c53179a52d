# YOLOv4: CSPDarknet-53 with Mish, SPP and PANet.
extends: rail/yolov3
model:
  network:
    backbone: railzoo.models.CSPDarknet53
    neck: railzoo.models.PANet
