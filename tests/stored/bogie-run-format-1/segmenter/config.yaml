# lightning.pytorch==2.6.6
seed_everything: 0
trainer:
  accelerator: auto
  strategy: auto
  devices: '1'
  num_nodes: 1
  precision: null
  logger: false
  callbacks: null
  fast_dev_run: false
  max_epochs: 2
  min_epochs: null
  max_steps: -1
  min_steps: null
  max_time: null
  limit_train_batches: 30
  limit_val_batches: null
  limit_test_batches: null
  limit_predict_batches: null
  overfit_batches: 0.0
  val_check_interval: null
  check_val_every_n_epoch: 1
  num_sanity_val_steps: 0
  log_every_n_steps: null
  enable_checkpointing: false
  enable_progress_bar: false
  enable_model_summary: false
  accumulate_grad_batches: 1
  gradient_clip_val: null
  gradient_clip_algorithm: null
  deterministic: null
  benchmark: null
  inference_mode: true
  use_distributed_sampler: false
  profiler: null
  detect_anomaly: false
  barebones: false
  plugins: null
  sync_batchnorm: false
  reload_dataloaders_every_n_epochs: 0
  default_root_dir: null
  enable_autolog_hparams: true
  model_registry: null
model:
  class_path: railzoo.tasks.SegmentationTask
  init_args:
    network:
      class_path: railzoo.models.FastSegmenter
      init_args:
        backbone:
          class_path: railzoo.models.PlainBackbone
          init_args:
            widths:
            - 4
            - 8
            - 8
            depths:
            - 0
            - 0
            - 0
            first_stride: 4
        neck:
          class_path: railzoo.models.TopDown
          init_args:
            width: 8
            conv: standard
    loss:
      class_path: railzoo.losses.FocalDice
      init_args:
        alpha: 0.5
        gamma: 1.0
        delta: 1.0
        sampled: 0.25
    metrics:
      class_path: railzoo.metrics.DetectionScore
      init_args:
        rule: iou
        level: 0.5
    optimizer:
      class_path: timm.optim.Muon
      init_args:
        lr: 0.004
        weight_decay: 0.05
        momentum: 0.95
        nesterov: false
        ns_steps: 5
        ns_coefficients: quintic
        eps: 1.0e-08
        safety_factor: 1.0
        adjust_lr_fn: match_rms_adamw
        conv_mode: flatten
        normalize_spatial: true
        adamw_lr: null
        fallback_lr_scale: 1.0
        betas:
        - 0.9
        - 0.999
        algo: muon
        scale_eps: false
        capturable: false
        verbose: false
    scheduler:
      class_path: railzoo.tasks.BudgetCosine
      init_args:
        warmup: 0.03
        floor: 0.01
    start_from: null
    bf16: false
data:
  class_path: railzoo.data.parts.SegmentationData
  init_args:
    root: /data/trains
    width: 160
    crop:
    - 96
    - 64
    batch_size: 2
    epoch_images: 6000
    augment: null
    group: null
    split_seed: 0
    validate_on: null
    train_frames: null
    frame_noise: 0.0
    input_noise: 0.0
    workers: null
default_epochs: 10
max_images: null
extends: null
segmenter:
  source: null
  share: 0.7
  options: {}
wandb: false
