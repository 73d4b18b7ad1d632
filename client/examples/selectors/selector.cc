// An ad selector on the client library, with made-up visitors who like the arm "urgent" best.
//
// Usage: selector HOST:PORT, after `banditctl create -f experiments/headlines.yaml`.
#include <banditd/client.h>

#include <iostream>
#include <random>

int main(int argc, char** argv) {
  banditd::Client::Options options;
  if (argc > 1) options.endpoint.server = argv[1];
  banditd::Client client(options);

  bandit::v1::ChooseArmRequest request;
  request.set_experiment("headlines");
  std::mt19937 random(std::random_device{}());
  int fallbacks = 0;
  for (int visitor = 0; visitor < 5000; ++visitor) {
    const banditd::Client::Choice choice = client.Choose(request, "plain");
    // Serve choice.response.arm() or its payload here. A fallback has no id to reward.
    if (choice.is_fallback()) {
      ++fallbacks;
      continue;
    }
    if (std::bernoulli_distribution(choice.response.arm() == "urgent" ? 0.2 : 0.05)(random)) {
      client.Reward(choice.response.decision_id(), 1, nullptr);  // Retried in the background.
    }
  }
  std::cout << "Served 5000 visitors, " << fallbacks << " of them the fallback.\n";
}
