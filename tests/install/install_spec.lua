-- Installs lumet, moves it, and uses it from outside the checkout in every way that is offered.
local support = require("tests.cli.support")

local root, folder = support.shell("pwd"):match("[^\n]*"), support.folder
local build = support.shell("cd ${LUMET_BUILD:-build} && pwd"):match("[^\n]*")
local LUA_PROGRAM =
  [[-e 'local m = require("lumet").new("mse") m:update({1, 2}, {2, 5}) print(("%g"):format(m:result()))']]

-- Runs a command in the temporary folder, and shows all its output if it fails.
local function outside(command)
  command = command:gsub("{(%a+)}", { root = root, build = build, folder = folder })
  local pipe = io.popen(("cd %s && (%s) 2>&1"):format(folder, command))
  local output = pipe:read("a")
  assert(pipe:close(), command .. "\n" .. output)
  return output
end

local function build_project(name, source, finding, flags)
  outside(("mkdir %s && cp %s %s/host.c"):format(name, source, name))
  support.file(name .. "/CMakeLists.txt", finding .. [[

add_executable(shared host.c)
target_link_libraries(shared lumet::lumet)
add_executable(static host.c)
target_link_libraries(static lumet::lumet_static)]])
  outside(
    ("cd %s && sed -i '1i cmake_minimum_required(VERSION 3.20)\\nproject(p C)' CMakeLists.txt"):format(
      name
    )
  )
  outside(("cd %s && cmake -B b %s && cmake --build b -j 2 -t shared static"):format(name, flags))
  return outside(("%s/b/shared && %s/b/static"):format(name, name))
end

setup(function()
  outside(
    "cmake --install {build} --prefix first && mv first moved && cp {root}/tests/install/*.c* ."
  )
  outside(
    "mkdir source && cd {root} && tar c CMakeLists.txt LICENSE *.rockspec docs engine lua scripts tests | tar x -C {folder}/source"
  )
  outside(
    "cd source && git init -q && git add . && git -c user.name=t -c user.email=t@t commit -qm all"
  )
end)

describe("the installed tree", function()
  local PKG_CONFIG = "$(PKG_CONFIG_PATH=$(echo moved/lib*/pkgconfig) pkg-config %s lumet)"

  it("has a program, a manual page and stubs", function()
    assert.matches("^lumet %d", outside("moved/bin/lumet --version"))
    assert.matches("%.SH", outside("cat moved/share/man/man1/lumet.1"))
    assert.matches("@class lumet.Tensor", outside("cat moved/share/lumet/stubs/lumet/meta/*"))
  end)

  it("serves C99 and C++ through pkg-config", function()
    for _, compiler in ipairs({ "cc -std=c99", "c++ -x c++" }) do
      local flags = PKG_CONFIG:format("--cflags --libs")
      outside(compiler .. " -Wall -Wextra -pedantic -Werror consumer.c " .. flags)
      assert.are.equal("5\n", outside("LD_LIBRARY_PATH=$(echo moved/lib*) ./a.out"))
    end
  end)

  it("serves static linking", function()
    outside(
      "cc consumer.c moved/lib*/liblumet.a -Wl,--as-needed "
        .. PKG_CONFIG:format("--static --cflags --libs")
    )
    assert.are.equal("5\n", outside("./a.out"))
  end)

  it("serves lumet.hpp", function()
    local warnings = "-Wall -Wextra -Wconversion -Wshadow -pedantic -Werror"
    local command = "c++ -std=c++20 -fsanitize=address %s consumer.cpp %s"
    outside(command:format(warnings, PKG_CONFIG:format("--cflags --libs")))
    assert.are.equal("", outside("LD_LIBRARY_PATH=$(echo moved/lib*) ./a.out"))
  end)

  describe("beside a host's own Lua", function()
    local function run_with(lua)
      local command = "cc own_lua.c $(pkg-config --cflags --libs %s) %s"
      outside(command:format(lua, PKG_CONFIG:format("--cflags --libs")))
      return outside("LD_LIBRARY_PATH=$(echo moved/lib*) ./a.out")
    end

    it("gives 5.4 the module, and an engine too", function()
      assert.are.equal("Lua 5.4\n5\n5\n", run_with("lua5.4"))
    end)

    it("refuses to call LuaJIT by mistake", function()
      assert.matches("^Lua 5.1\nthis process runs another Lua.*\nthis process", run_with("luajit"))
    end)

    it("runs with a Lua of its own, made as the manual says", function()
      local recipe = support.read("docs/embedding.md"):match("\n(cc %-r .-)\n```")
      local setting = "set -e; prefix=moved; export PKG_CONFIG_PATH=$(echo moved/lib*/pkgconfig)\n"
      outside(setting .. "cp own_lua.c host.c\n" .. recipe .. " -DWITHOUT_MODULE")
      assert.are.equal("Lua 5.1\n5\n", outside("./a.out"))
    end)
  end)

  it("exports what the header declares, and nothing else", function()
    local declared = outside(
      [[grep -v -e '^ *[/]\?\*' -e ^typedef moved/include/lumet.h | grep -o 'lumet_[a-z_]*(' | tr -d '(' | sort -u]]
    )
    for _, library in ipairs({ "-D moved/lib*/liblumet.so", "moved/lib*/liblumet.a" }) do
      local listing = "nm -g --defined-only %s | awk 'NF == 3 { print $3 }' | sort"
      assert.are.equal(declared, outside(listing:format(library)))
    end
  end)

  it("serves find_package", function()
    local flags = "-DCMAKE_PREFIX_PATH={folder}/moved"
    assert.are.equal(
      "5\n5\n",
      build_project("found", "consumer.c", "find_package(lumet 0.1 REQUIRED)", flags)
    )
  end)

  it("serves both Luas, and the FFI's declarations", function()
    for lua, version in pairs({ ["lua5.4"] = "5.4", luajit = "5.1" }) do
      local command = 'LUA_CPATH="$(echo moved/lib*)/lua/%s/?.so" %s %s'
      assert.are.equal("5\n", outside(command:format(version, lua, LUA_PROGRAM)))
    end
    local size =
      [[local ffi = require("ffi") ffi.cdef((require("lumet.declarations"))) print(ffi.sizeof("lumet_view"))]]
    assert.are.equal(
      "32\n",
      outside(("LUA_PATH='moved/share/lua/5.1/?.lua' luajit -e '%s'"):format(size))
    )
  end)
end)

describe("the source", function()
  it("serves FetchContent, and without files needs only Lua and SLEEF", function()
    local fetching = ([[include(FetchContent)
FetchContent_Declare(lumet GIT_REPOSITORY file://%s/source GIT_TAG HEAD)
FetchContent_MakeAvailable(lumet)]]):format(folder)
    local flags = "-DCMAKE_BUILD_TYPE=Debug -DLUMET_FILES=OFF -DLUMET_CLI=OFF"
    assert.are.equal("done\ndone\n", build_project("fetched", "lean.c", fetching, flags))

    local others = "libzip|/zip%.h|zlib|libz%.|jansson|utf8proc|pcre2|histedit|libedit"
    local used = outside(
      "cd fetched/b && readelf -d static $(find . -name liblumet.so) && cat CMakeCache.txt $(find . -name '*.o.d')"
    )
    support.assert_has(used, "sleef.h", "libsleef.so", "liblua5.4.so")
    for name in others:gmatch("[^|]+") do
      assert.is_nil(used:lower():match(name))
    end
  end)

  it("makes a rock", function()
    outside("cd source && luarocks --lua-version 5.4 --tree ../rocks make LUMET_BUILD_TYPE=Debug")
    assert.are.equal("5\n", outside("LUA_CPATH='rocks/lib/lua/5.4/?.so' lua5.4 " .. LUA_PROGRAM))
  end)

  it("makes a Debian package that names its libraries", function()
    outside("cpack --config {build}/CPackConfig.cmake -B package && dpkg -x package/*.deb unpacked")
    assert.matches("libsleef", outside("dpkg -f package/*.deb Depends"))
    assert.matches("^lumet %d", outside("unpacked/usr/bin/lumet --version"))
  end)
end)
