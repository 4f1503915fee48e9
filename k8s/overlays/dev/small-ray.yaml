- op: replace
  path: /spec/headGroupSpec/template/spec/containers/0/resources
  value: {requests: {cpu: 250m, memory: 2Gi}, limits: {memory: 4Gi}}
- {op: replace, path: /spec/workerGroupSpecs/0/maxReplicas, value: 2}
- {op: replace, path: /spec/workerGroupSpecs/0/rayStartParams/resources, value: '"{\"search\": 1}"'}
- op: replace
  path: /spec/workerGroupSpecs/0/template/spec/containers/0/resources
  value: {requests: {cpu: 500m, memory: 1Gi}, limits: {cpu: "1", memory: 3Gi}}
- {op: replace, path: /spec/workerGroupSpecs/1/maxReplicas, value: 2}
- {op: replace, path: /spec/workerGroupSpecs/1/rayStartParams/resources, value: '"{\"leave_one_out\": 1}"'}
- op: replace
  path: /spec/workerGroupSpecs/1/template/spec/containers/0/resources
  value: {requests: {cpu: 500m, memory: 1Gi}, limits: {cpu: "1", memory: 3Gi}}
