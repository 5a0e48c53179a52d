# The paper's baseline: B-UNet, then an ImageNet VGG-16.
extends: bogie/b-mhac
model:
  network: railzoo.models.TimmClassifier
  optimizer:
    class_path: torch.optim.AdamW
    init_args: {lr: 0.0001, fused: true}
