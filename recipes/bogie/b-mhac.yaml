# The bogie paper in full: B-UNet, then the B-MHAC attention classifier.
default_epochs: 6
segmenter: {source: bogie/b-unet}
model:
  class_path: railzoo.tasks.ClassificationTask
  init_args:
    network: railzoo.models.BMHAC
    loss: railzoo.losses.NameAndCondition
    optimizer:
      class_path: railzoo.tasks.Muon
      init_args: {lr: 0.003, weight_decay: 0.1}
data:
  class_path: railzoo.data.parts.TripletData
  init_args: {batch_size: 4, epoch_images: 3000}
