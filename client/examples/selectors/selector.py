"""An ad selector on plain grpcio, with made-up visitors who like the arm "urgent" best.

Usage, after `banditctl create -f experiments/headlines.yaml`:
    protoc -I proto --python_out=. proto/bandit/v1/allocator.proto
    PYTHONPATH=. python3 selector.py HOST:PORT
"""

import json
import random
import sys

import grpc  # type: ignore
from bandit.v1 import allocator_pb2 as api  # type: ignore

# Rewards are safe to retry. Decisions are not retried: a retry would be a second decision.
CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "healthCheckConfig": {"serviceName": ""},
    "methodConfig": [
        {
            "name": [{"service": "bandit.v1.Allocator", "method": "RecordReward"}],
            "waitForReady": True,
            "retryPolicy": {
                "maxAttempts": 5,
                "initialBackoff": "0.2s",
                "maxBackoff": "2s",
                "backoffMultiplier": 2,
                "retryableStatusCodes": ["UNAVAILABLE", "RESOURCE_EXHAUSTED"],
            },
        }
    ],
}
OPTIONS = [
    ("grpc.service_config", json.dumps(CONFIG)),
    # By default the wait between tries grows to two minutes, long after a restarted server is back.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


def main(server: str) -> None:
    channel = grpc.insecure_channel(server, OPTIONS)
    choose = channel.unary_unary(
        "/bandit.v1.Allocator/ChooseArm",
        api.ChooseArmRequest.SerializeToString,
        api.ChooseArmResponse.FromString,
    )
    reward = channel.unary_unary(
        "/bandit.v1.Allocator/RecordReward",
        api.RecordRewardRequest.SerializeToString,
        api.RecordRewardResponse.FromString,
    )
    fallbacks = 0
    for _ in range(1000):
        try:
            decision = choose(api.ChooseArmRequest(experiment="headlines"), timeout=0.1)
        except grpc.RpcError:
            fallbacks += 1  # Serve your own default here.
            continue
        # Serve decision.arm or decision.payload here.
        if random.random() < (0.2 if decision.arm == "urgent" else 0.05):
            reward(api.RecordRewardRequest(decision_id=decision.decision_id), timeout=10)
    print(f"Served 1000 visitors, {fallbacks} of them the fallback.")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:50051")
