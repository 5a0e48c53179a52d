# The segmenter of bogie/fast: plain convolutions down to stride 32, and back up to stride 4.
extends: bogie/b-unet
model:
  network:
    class_path: railzoo.models.FastSegmenter
    init_args:
      backbone:
        class_path: railzoo.models.PlainBackbone
        init_args: {widths: [24, 48, 64, 80, 96], depths: [0, 1, 2, 2, 2], first_stride: 4}
      neck:
        class_path: railzoo.models.TopDown
        init_args: {width: 56}
