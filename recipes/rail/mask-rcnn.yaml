# Mask R-CNN: Faster R-CNN with a mask branch, which is trained on filled boxes.
extends: rail/faster-rcnn
model:
  network: railzoo.models.MaskRCNN
