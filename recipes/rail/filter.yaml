# The baseline to beat: dark patches against each column's running median. Only its scores are fitted.
default_epochs: 1
model:
  class_path: railzoo.tasks.DetectionTask
  init_args:
    network: railzoo.models.ColumnFilter
    loss: railzoo.losses.OwnLoss
    optimizer:
      class_path: torch.optim.Adam
      init_args: {lr: 0.05}
data:
  class_path: railzoo.data.detection.DetectionData
  init_args: {epoch_crops: 1024, crop_length: 512}
