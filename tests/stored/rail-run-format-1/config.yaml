# lightning.pytorch==2.6.6
seed_everything: 0
trainer:
  accelerator: auto
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: null
  logger: false
  callbacks: null
  fast_dev_run: false
  max_epochs: 3
  min_epochs: null
  max_steps: -1
  min_steps: null
  max_time: null
  limit_train_batches: null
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
  class_path: railzoo.tasks.DetectionTask
  init_args:
    network:
      class_path: railzoo.models.OneStageDetector
      init_args:
        backbone:
          class_path: railzoo.models.PlainBackbone
          init_args:
            widths:
            - 8
            - 16
            - 16
            - 16
            depths:
            - 0
            - 0
            - 1
            - 0
            first_stride: 8
        neck:
          class_path: railzoo.models.TopDown
          init_args:
            width: 16
            conv: standard
        head:
          class_path: railzoo.models.CentreHead
          init_args:
            depth: 0
            conv: standard
    loss:
      class_path: railzoo.losses.CentreLoss
      init_args:
        box_loss: ciou
        box_weight: 1.0
        spread: 0.25
    metrics:
      class_path: railzoo.metrics.DetectionScore
      init_args:
        rule: iou
        level: 0.5
    optimizer:
      class_path: timm.optim.Muon
      init_args:
        lr: 0.004
        weight_decay: 0.15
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
    not_defects:
    - dirt
    - gap
    - joint
    wanted_recall: null
    wanted_false_alarms: null
data:
  class_path: railzoo.data.detection.DetectionData
  init_args:
    root: /data/tiny
    batch_size: 12
    crop_length: 64
    epoch_crops: 1200
    augment: null
    find_rail: true
    scale: 1.0
    group: null
    split_seed: 0
    validate_on: null
    frame_noise: 0.0
    input_noise: 0.0
    mm_per_px: null
    workers: null
    train_frames: null
default_epochs: 40
max_images: null
extends: null
segmenter:
  source: null
  share: 0.7
  options: {}
wandb: false
