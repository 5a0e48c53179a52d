# The rail paper's network: YOLOv4 with a MobileNetV3 backbone and a depthwise separable PANet.
default_epochs: 15
model:
  class_path: railzoo.tasks.DetectionTask
  init_args:
    network:
      class_path: railzoo.models.OneStageDetector
      init_args:
        backbone:
          class_path: railzoo.models.TimmBackbone
          init_args: {name: mobilenetv3_large_100.ra_in1k, drop_last_block: true}
        neck:
          class_path: railzoo.models.PANet
          init_args: {conv: separable, activation: relu6}
        head:
          class_path: railzoo.models.AnchorHead
          init_args: {conv: separable, activation: relu6}
    loss: railzoo.losses.AnchorLoss
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 0.001, weight_decay: 0.05, fused: true}
data:
  class_path: railzoo.data.detection.DetectionData
  init_args: {crop_length: 192}
