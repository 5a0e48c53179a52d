# The default: plain convolutions, which a CPU runs fastest, and one anchor-free head.
default_epochs: 40
model:
  class_path: railzoo.tasks.DetectionTask
  init_args:
    network:
      class_path: railzoo.models.OneStageDetector
      init_args:
        backbone: railzoo.models.PlainBackbone
        neck: railzoo.models.TopDown
        head: railzoo.models.CentreHead
    loss: railzoo.losses.CentreLoss
    optimizer:
      class_path: railzoo.tasks.Muon
      init_args: {lr: 0.004, weight_decay: 0.15}
data:
  class_path: railzoo.data.detection.DetectionData
