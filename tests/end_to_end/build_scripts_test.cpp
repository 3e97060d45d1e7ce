#include "end_to_end/cli_fixture.hpp"

namespace memsample::test {
namespace {

using testing::Not;

/// Runs the scripts of packaging/ with stand-ins for the system's tools, so nothing is installed or downloaded.
class BuildScriptTest : public CliTest {
protected:
    void fake(const std::string& tool, const std::string& script) const {
        write_file(folder / ("bin/" + tool), "#!/bin/sh\n" + script + "\n");
        fs::permissions(folder / ("bin/" + tool), fs::perms::owner_all);
    }

    Result run_with_fakes(const Words& command) const {
        return run(Words{"sh", "-c", R"(PATH=$PWD/bin:$PATH exec "$@")", "-"} + command, {.directory = folder.path()});
    }
};

class SystemPackages : public BuildScriptTest {
protected:
    void SetUp() override {
        fake("sudo", R"(exec "$@")");
        fake("apt-get", R"(echo "$*" >>apt.log)");
        fake("dpkg-query", "exit 1");
        fake("rpm", R"(test "$3" = cmake)");
        apt_knows("");
    }

    void apt_knows(const std::string& names) const {
        fake("apt-cache", "printf 'libtcmalloc-minimal4t64:\\n  Candidate: (none)\\n'; for name in " + names +
                              "; do printf '%s:\\n  Candidate: 1\\n' $name; done");
    }

    Result install(const std::string& release, const Words& arguments) const {
        write_file(folder / "os-release", release);
        return run_with_fakes(Words{"env", "MEMSAMPLE_OS_RELEASE=./os-release", source("packaging/install-packages")} +
                              arguments);
    }

    std::string apt_log() const { return fs::exists(folder / "apt.log") ? read_file(folder / "apt.log") : ""; }
};

TEST_F(SystemPackages, OnDebianAreThoseThatAptKnows) {
    apt_knows("libboost1.81-dev libboost-dev libmimalloc2.0 libtcmalloc-minimal4 linux-perf");
    EXPECT_THAT(install("ID=debian", {"--list", "@build", "@test"}).out,
                AllOf(HasSubstr("\nlibboost1.81-dev\n"), HasSubstr("\nlibmimalloc2.0\n"),
                      HasSubstr("\nlibtcmalloc-minimal4\n"), Not(HasSubstr("qwt")), Not(HasSubstr("libboost-dev"))));

    apt_knows("libboost-dev libmimalloc3 libqwt-qt6-dev linux-tools-generic");
    EXPECT_EQ(install("ID=ubuntu\nID_LIKE=debian", {"@build", "@test", "bc"}).status, 0);
    EXPECT_THAT(apt_log(), AllOf(HasSubstr(" libboost-dev "), HasSubstr(" libmimalloc3 "), HasSubstr(" bc\n"),
                                 HasSubstr(" libqwt-qt6-dev "), HasSubstr(" linux-tools-generic ")));
}

TEST_F(SystemPackages, ThatAreInstalledLeaveAptAlone) {
    fake("dpkg-query", R"(test "$3" != libqwt-qt6-dev && echo installed)");
    EXPECT_EQ(install("ID=debian", {"@build"}).status, 0);
    EXPECT_EQ(apt_log(), "");
}

TEST_F(SystemPackages, OnFedoraAreNamedButNotInstalled) {
    const Result result = install("ID=fedora\nVERSION_ID=43", {"@build", "@test"});
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.err, AllOf(HasSubstr("dnf install"), HasSubstr(" gcc-c++ "), HasSubstr(" qwt-qt6-devel "),
                                  Not(HasSubstr(" cmake ")), Not(HasSubstr("-dev ")), Not(HasSubstr("EPEL"))));
    EXPECT_EQ(apt_log(), "");
}

TEST_F(SystemPackages, OnRhelComeWithWhatItLacks) {
    EXPECT_THAT(install("ID=rocky\nID_LIKE='rhel centos fedora'\nVERSION_ID=9.4", {"@build"}).err,
                AllOf(HasSubstr("EPEL"), HasSubstr(" gcc-toolset-14-gcc-c++ "), HasSubstr(" qt6-qtbase-devel "),
                      HasSubstr("fmt 9, oneTBB 2021, Boost 1.81"), Not(HasSubstr("tbb-devel"))));
    EXPECT_THAT(install("ID=rhel\nID_LIKE=fedora\nVERSION_ID=8.10", {"@build"}).err,
                AllOf(HasSubstr("powertools"), HasSubstr("Qt 6.4"), Not(HasSubstr("qt6-"))));
}

TEST_F(SystemPackages, ElsewhereAreGivenByDebiansNames) {
    const Result result = install("ID=arch", {"@build"});
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.err, AllOf(HasSubstr("counterparts"), HasSubstr(" libboost-dev ")));
    EXPECT_EQ(apt_log(), "");
}

TEST_F(SystemPackages, OfAnUnknownGroupAreRefused) {
    const Result result = install("ID=debian", {"@bild", "@test"});
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("no group @bild"));
}

/// Works on copies of the scripts, whose pinned hash is that of the file `good`.
class QwtArchive : public BuildScriptTest {
protected:
    void SetUp() override {
        write_file(folder / "good", "good");
        write_file(folder / "bad", "<html>");
        fake("pkg-config", "exit 1");
        fake("apt-get", "exit 100");
        shell("mkdir cmake && cp '" + source("packaging/fetch-qwt") + "' . && sed -E " +
              R"sh("s/^(set.qwt_pinned_sha256) .*/\1 $(sha256sum good | cut -c -64))/; )sh" +
              R"sh(s/^(set.qwt_pinned_version) .*/\1 6.3.0)/" ')sh" + source("packaging/cmake/QwtArchive.cmake") +
              "' >cmake/QwtArchive.cmake");
        write_file(folder / "find.cmake", "cmake_minimum_required(VERSION 3.25)\ninclude(cmake/QwtArchive.cmake)\n"
                                          "if(qwt_archive)\nfile(READ ${qwt_archive} text)\n"
                                          "message(STATUS ${text})\nendif()\n");
    }

    /// The path through /proc has no character that a URL would have to escape.
    static std::string url_of(const std::string& scheme, const std::string& name) {
        return scheme + ":///proc/self/cwd/" + name;
    }

    Result configure(const std::string& archive, const std::string& upstream) const {
        return run_with_fakes({"cmake", "-DMEMSAMPLE_QWT_ARCHIVE=" + archive,
                               "-DMEMSAMPLE_QWT_URL=" + url_of("file", upstream), "-P", "find.cmake"});
    }

    /// What the archive holds that fetch-qwt offers.
    std::string fetched(const std::string& upstream) const {
        const std::string out = run_with_fakes({"env", "MEMSAMPLE_DEBIAN_MIRROR=" + url_of("copy", "mirror"),
                                                "MEMSAMPLE_QWT_URL=" + url_of("copy", upstream), "./fetch-qwt", "kept"})
                                    .out;
        const std::size_t start = out.find('=') + 1;
        return out.empty() ? "" : read_file(out.substr(start, out.find('\n') - start));
    }

    const std::string kept = folder / "kept/qwt_6.3.0.orig.tar.bz2";
};

TEST_F(QwtArchive, ThatIsBadIsReplacedByCMake) {
    write_file(folder / "qwt-source.tar.bz2", "cut short");
    EXPECT_EQ(configure("", "good").out, "-- good\n");
    EXPECT_EQ(configure("bad", "good").out, "-- good\n");
    EXPECT_EQ(configure("absent", "good").out, "-- good\n");
    EXPECT_TRUE(fs::exists(folder / "bad"));
}

TEST_F(QwtArchive, ThatCannotBeHadIsOnlyAWarning) {
    for (const std::string upstream : {"bad", "absent"}) {
        const Result result = configure("", upstream);
        EXPECT_EQ(result.status, 0);
        EXPECT_EQ(result.out, "");
        EXPECT_THAT(result.err, HasSubstr("Warning"));
        EXPECT_FALSE(fs::exists(folder / "qwt-source.tar.bz2"));
    }
}

class QwtArchiveOnDebian : public QwtArchive {
protected:
    void SetUp() override {
        if (!fs::exists("/usr/lib/apt/apt-helper")) {
            GTEST_SKIP() << "apt is not installed";
        }
        QwtArchive::SetUp();
    }
};

TEST_F(QwtArchiveOnDebian, ThatIsBadIsFetchedAgain) {
    write_file(kept, "cut short");
    EXPECT_EQ(fetched("bad"), "");
    EXPECT_FALSE(fs::exists(kept));
    EXPECT_EQ(fetched("good"), "good");

    write_file(kept, "cut short");
    write_file(folder / "mirror/pool/main/q/qwt/qwt_6.3.0.orig.tar.bz2", "good");
    EXPECT_EQ(fetched("absent"), "good");
}

TEST_F(QwtArchiveOnDebian, OfTestingsVersionIsTheLastResort) {
    fake("apt-get", R"(case "$*" in *--download-only*) printf newer >qwt_6.4.0.orig.tar.xz ;; esac)");
    EXPECT_EQ(fetched("absent"), "newer");
    write_file(folder / "kept/qwt_6.4.0.orig.tar.xz", "cut short");
    EXPECT_EQ(fetched("absent"), "newer");
    fake("apt-get", "exit 100");
    EXPECT_EQ(fetched("absent"), "newer");
}

TEST_F(QwtArchiveOnDebian, IsNotFetchedWhereTheSystemHasQwt) {
    fake("pkg-config", "exit 0");
    EXPECT_EQ(fetched("good"), "");
}

} // namespace
} // namespace memsample::test
