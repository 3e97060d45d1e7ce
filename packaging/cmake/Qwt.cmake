# Defines Qwt::Qwt for Qt 6: the system's where it has one, and else built from the source archive.

pkg_check_modules(system_qwt QUIET IMPORTED_TARGET GLOBAL Qt6Qwt6)
if(system_qwt_FOUND)
    add_library(Qwt::Qwt ALIAS PkgConfig::system_qwt)
    return()
endif()

set(MEMSAMPLE_QWT_ARCHIVE "https://downloads.sourceforge.net/project/qwt/qwt/6.3.0/qwt-6.3.0.tar.bz2"
    CACHE STRING "The URL or path of Qwt 6.3.0's source archive")
set(qwt_archive ${MEMSAMPLE_QWT_ARCHIVE})
if(qwt_archive MATCHES "://")
    # Not left to FetchContent, for which a failure would end the build of the command line too.
    set(qwt_archive ${PROJECT_BINARY_DIR}/qwt-6.3.0.tar.bz2)
    if(NOT EXISTS ${qwt_archive})
        file(DOWNLOAD ${MEMSAMPLE_QWT_ARCHIVE} ${qwt_archive}.part TIMEOUT 120 TLS_VERIFY ON STATUS download)
        if(NOT download MATCHES "^0;")
            return()
        endif()
        file(RENAME ${qwt_archive}.part ${qwt_archive})
    endif()
endif()
include(FetchContent)
FetchContent_Declare(qwt URL ${qwt_archive} DOWNLOAD_EXTRACT_TIMESTAMP TRUE
    URL_HASH SHA256=dcb085896c28aaec5518cbc08c0ee2b4e60ada7ac929d82639f6189851a6129a)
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
