apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace
  - ray
  - services/classifier
  - services/encoding
  - services/prediction
  - services/responder
  - services/search
  - services/statistics
  - services/survival
  - migrate.yaml
  - batch-scoring.yaml
  - network.yaml
  - prometheus.yaml
  - ../../deploy/monitoring
configMapGenerator:
  - name: theramark
    literals:
      - THERAMARK_CLASSIFIER_ADDRESS=theramark-classifier:50051
      - THERAMARK_ENCODING_ADDRESS=theramark-encoding:50051
      - THERAMARK_PREDICTION_ADDRESS=theramark-prediction:50051
      - THERAMARK_RESPONDER_ADDRESS=theramark-responder:50051
      - THERAMARK_SEARCH_ADDRESS=theramark-search:50051
      - THERAMARK_STATISTICS_ADDRESS=theramark-statistics:50051
      - THERAMARK_SURVIVAL_ADDRESS=theramark-survival:50051
      - THERAMARK_ARTEFACTS_URL=s3://theramark/artefacts
