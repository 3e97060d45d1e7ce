memsample_library(memsample_gui models views app)
target_compile_definitions(memsample_gui PUBLIC QT_NO_KEYWORDS MEMSAMPLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(memsample_gui PUBLIC memsample_core Qt6::Widgets Qwt::Qwt PRIVATE Qt6::Svg)
# Qt's headers take longer to compile than the code that uses them.
if(NOT MEMSAMPLE_APART)
    set_target_properties(memsample_gui PROPERTIES UNITY_BUILD ON)
endif()

add_executable(memsample-gui main.cpp)
qt_add_resources(memsample-gui icons PREFIX / BASE ../resources FILES ../resources/memsample.svg)
target_link_libraries(memsample-gui PRIVATE memsample_gui Qt6::Svg memsample_settings)
install(TARGETS memsample-gui COMPONENT gui)
