# Defines Qwt::Qwt for Qt 6: the system's where it has one, and else built from the source archive.

pkg_check_modules(system_qwt QUIET IMPORTED_TARGET GLOBAL Qt6Qwt6)
if(system_qwt_FOUND)
    add_library(Qwt::Qwt ALIAS PkgConfig::system_qwt)
    return()
endif()

include(QwtArchive)
if(NOT qwt_archive)
    return()
endif()
include(FetchContent)
FetchContent_Declare(qwt URL ${qwt_archive} DOWNLOAD_EXTRACT_TIMESTAMP TRUE URL_HASH SHA256=${qwt_sha256})
FetchContent_MakeAvailable(qwt)

file(GLOB qwt_sources ${qwt_SOURCE_DIR}/src/*.cpp)
list(FILTER qwt_sources EXCLUDE REGEX
    "/qwt_[a-z_]*(gl_?canvas|polar|dial|compass|clock|knob|wheel|slider|thermo|counter|arrow_button|round_scale|date|vectorfield|spectro|raster|trading|barchart|sampling|rescaler|zoomer|panner|magnifier|picker|svgitem)[a-z_]*\\.cpp$")
list(APPEND qwt_sources ${qwt_SOURCE_DIR}/src/qwt_point_polar.cpp)
add_library(qwt STATIC EXCLUDE_FROM_ALL ${qwt_sources})
set_target_properties(qwt PROPERTIES AUTOMOC ON CXX_STANDARD 17 UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(qwt PUBLIC QWT_NO_OPENGL PRIVATE QWT_MOC_INCLUDE=1)
target_precompile_headers(qwt PRIVATE <QFrame> <QPainter> <QPainterPath> <QtEvents>)
target_compile_options(qwt PRIVATE -w -O1 -g0)
target_include_directories(qwt SYSTEM PUBLIC ${qwt_SOURCE_DIR}/src)
target_link_libraries(qwt PUBLIC Qt6::Widgets PRIVATE Qt6::Svg Qt6::Concurrent Qt6::PrintSupport)
add_library(Qwt::Qwt ALIAS qwt)
