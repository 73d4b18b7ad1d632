add_proto_library(banditd_scenarios ROOT ${PROJECT_SOURCE_DIR} FILES client/sim/scenario.proto)
target_link_libraries(banditd_scenarios PUBLIC banditd_messages)

add_library(banditd_sim STATIC
  arms_csv.cc context_generator.cc distributions.cc labelled_rows.cc library_load_client.cc load.cc
  pending_events.cc scenario.cc scenario_events.cc simulated_users.cc simulator.cc stub_load_client.cc
  study.cc study_page.cc schedule.cc truth.cc world.cc)
target_link_libraries(banditd_sim
  PUBLIC banditd_client banditd_engine_report banditd_engine_serving banditd_files banditd_scenarios)
set(web ${PROJECT_SOURCE_DIR}/server/http/web)
embed_files(banditd_sim StudyFiles ${UPLOT_FILES} ${web}/base.css ${web}/format.js ${web}/chart.js
            ${CMAKE_CURRENT_SOURCE_DIR}/web/study.js)
