# YOLOv3: Darknet-53, a feature pyramid and anchors at three strides.
default_epochs: 15
model:
  class_path: railzoo.tasks.DetectionTask
  init_args:
    network:
      class_path: railzoo.models.OneStageDetector
      init_args:
        backbone: railzoo.models.Darknet53
        neck: railzoo.models.FPN
        head: railzoo.models.AnchorHead
    loss: railzoo.losses.AnchorLoss
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 0.001, weight_decay: 0.05, fused: true}
data:
  class_path: railzoo.data.detection.DetectionData
  init_args: {crop_length: 192}
