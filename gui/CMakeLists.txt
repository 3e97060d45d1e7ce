# Each folder may include only itself and those before it.
set(folders models widgets plots pages dialogs app)
memsample_check_order(${folders})
memsample_library(memsample_gui ${folders})
file(GLOB manual CONFIGURE_DEPENDS ../docs/*.md ../docs/overhead.png)
qt_add_resources(memsample_gui manual PREFIX /manual BASE ../docs FILES ${manual})
target_compile_definitions(memsample_gui PUBLIC QT_NO_KEYWORDS MEMSAMPLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(memsample_gui PUBLIC memsample_core memsample_symbolize Qt6::Widgets Qwt::Qwt PRIVATE Qt6::Svg)
# Qt's headers take longer to compile than the code that uses them.
if(NOT MEMSAMPLE_APART)
    set_target_properties(memsample_gui PROPERTIES UNITY_BUILD ON)
endif()

add_executable(memsample-gui main.cpp)
qt_add_resources(memsample-gui icons PREFIX / BASE ../resources FILES ../resources/memsample.svg)
target_link_libraries(memsample-gui PRIVATE memsample_gui Qt6::Svg memsample_settings)
install(TARGETS memsample-gui COMPONENT gui)
