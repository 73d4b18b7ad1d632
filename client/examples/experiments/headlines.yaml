# Three headlines under the default policy, until the clicks prove a winner.
name: headlines
arms:
  - {name: plain, payload: "Spring sale"}
  - {name: urgent, payload: "Spring sale ends tonight"}
  - {name: question, payload: "Ready for spring?"}
reward: {window: 1h}
stopping:
  evidence: {confidence: 0.95, tolerance: 0.05}
