# rail/fast with a dilated backbone.
extends: rail/fast
model:
  network:
    backbone: railzoo_example.backbone.DilatedBackbone
