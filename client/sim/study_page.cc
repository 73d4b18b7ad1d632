#include "client/sim/study_page.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "server/base/asset.h"
#include "server/base/json_writer.h"
#include "server/base/read_file.h"

namespace banditd {

// The build defines this. The files are in the order that the page needs them.
std::span<const Asset> StudyFiles();

namespace {

void WriteCurve(const char* name, const std::vector<CurvePoint>& curve, double CurvePoint::* figure,
                JsonWriter& json) {
  json.Key(name).StartArray();
  for (const CurvePoint& point : curve) json.Value(point.*figure);
  json.EndArray();
}

// web/study.js describes this.
std::string StudyJson(const std::string& title, const std::string& swept,
                      const std::vector<Variant>& variants, const Study& study) {
  JsonWriter json;
  json.StartObject();
  json.Field("title", title)
      .Field("swept", swept)
      .Field("runs", int64_t{study.simulation.runs_size() / std::ssize(variants)})
      .Field("warmUp", variants.front().scenario.spec.warm_up());
  json.Key("variants").StartArray();
  for (int i = 0; i < std::ssize(variants); ++i) {
    json.StartObject();
    json.Field("label", variants[i].label)
        .Field("regretP95", study.simulation.summaries(i).regret_p95());
    if (const std::optional<double> value = variants[i].value) json.Field("value", *value);
    WriteCurve("decisions", study.curves[i], &CurvePoint::decisions, json);
    for (const auto& [name, curve] :
         {std::pair("means", &study.curves[i]), std::pair("errors", &study.errors[i])}) {
      json.Key(name).StartObject();
      WriteCurve("reward", *curve, &CurvePoint::mean_reward, json);
      WriteCurve("regret", *curve, &CurvePoint::regret, json);
      WriteCurve("bestShare", *curve, &CurvePoint::best_share, json);
      json.EndObject();
    }
    json.EndObject();
  }
  json.EndArray();
  json.EndObject();
  // A user's text must not end the script element that holds it.
  return absl::StrReplaceAll(json.text(), {{"<", "\\u003c"}});
}

}  // namespace

std::string StudyPage(const std::string& title, const std::string& swept,
                      const std::vector<Variant>& variants, const Study& study) {
  std::string page = absl::StrCat(
      "<!doctype html><html lang='en'><meta charset='utf-8'><title>Simulation</title>"
      "<meta name='viewport' content='width=device-width, initial-scale=1'><link rel='icon' "
      "href='data:,'>\n"
      "<script type='application/json' id='study'>",
      StudyJson(title, swept, variants, study), "</script>\n");
  // The project's own modules become one, which needs no imports.
  std::string module;
  for (const auto& [name, bytes] : StudyFiles()) {
    const std::string text(bytes);
    if (absl::EndsWith(name, ".css")) {
      absl::StrAppend(&page, "<style>", text, "</style>\n");
    } else if (absl::EndsWith(name, ".min.js")) {
      absl::StrAppend(&page, "<script>", text, "</script>\n");
    } else {
      for (const std::string& line : SplitLines(text)) {
        if (!line.starts_with("import ")) absl::StrAppend(&module, line, "\n");
      }
    }
  }
  return absl::StrCat(page, "<script type='module'>", module, "</script><main></main></html>\n");
}

}  // namespace banditd
