// lumet.hpp, from a program outside the checkout. It is built with AddressSanitizer.
#include <lumet.hpp>

#include <array>
#include <cassert>

using Numbers = std::vector<double>;
using Texts = std::vector<std::string>;

static bool throws(lumet_status status, const char *text, auto action) {
    try {
        action();
    } catch (const lumet::Error &error) {
        return error.status() == status && std::strstr(error.what(), text);
    }
    return false;
}

static void metrics_outlast_their_engine() {
    lumet::Metric metric = lumet::Engine().load("mse");
    metric = lumet::Engine().load("huber", {{"delta", 2}});
    const std::array<int16_t, 2> y_true{1, 2};
    const float y_pred[] = {2, 6};
    Numbers gradient(2);
    assert(metric.derive({{"y_true", y_true}, {"y_pred", std::span(y_pred)}}, gradient) == 3.25);
    assert((gradient == Numbers{0.5, 1})); // of the mean of 1 / 2 and 2 * (4 - 1)

    lumet::Metric twin = metric.copy();
    twin.load_bytes(metric.save_bytes());
    twin.update({{"y_true", y_true}, {"y_pred", y_true}});
    metric.merge(twin);
    assert(metric.number() == 13.0 / 6 && twin.json() == "1.625");
    assert(throws(LUMET_ESHAPE, "1 elements", [&] {
        metric.derive({{"y_true", y_true}, {"y_pred", y_pred}}, Numbers(1));
    }));
}

static void values_outlast_their_metric() {
    const lumet::Value counts = [] {
        const Texts classes{"dog", "cat"}, y_true{"cat", "cat", "dog"}, y_pred{"cat", "dog", "dog"};
        lumet::Metric metric = lumet::Engine().load("confusion_matrix", {{"classes", classes}});
        metric.update({{"y_true", y_true}, {"y_pred", y_pred}});
        return metric.result();
    }();
    assert(
        (counts.numbers() == Numbers{1, 0, 1, 1} && counts.shape() == std::vector<int64_t>{2, 2}));
    assert(throws(LUMET_EUSAGE, "not one number", [&] { counts.number(); }));
}

static void options_and_functions_reach_a_script() {
    lumet::Engine engine;
    engine.define("ends", [](const auto &arguments) -> lumet::Reply {
        if (arguments.at(1).text() != "ends")
            throw std::runtime_error("no such word");
        return Numbers{arguments[0].numbers().front(), arguments[0].numbers().back()};
    });
    const char source[] = R"(
        local lumet, host = require("lumet"), require("lumet.host")
        local M = lumet.metric({ options = { word = "", on = false, grid = lumet.required } })
        function M:update(_, y_pred) self.ends = host.ends(y_pred, self.options.word) end
        function M:result()
          return { ends = self.ends, given = { corner = self.options.on and self.options.grid[2][1] } }
        end
        return M)";
    const Numbers grid{1, 2, 3, 4};
    const auto load = [&](const char *word) {
        return engine.load_source("m.lua", source,
                                  {{"word", word}, {"on", true}, {"grid", {grid, {2, 2}}}});
    };
    lumet::Metric metric = load("ends");
    metric.update({{"y_pred", {grid, {2, 2}}}});
    const lumet::Value given = metric.result()["given"];
    assert(given["corner"].number() == 3 && given.fields().at(0).name() == "corner");
    assert((metric.result()["ends"].numbers() == Numbers{1, 4}));
    assert(throws(LUMET_EUSAGE, "its fields are corner", [&] { given["edge"]; }));
    assert(throws(LUMET_ESCRIPT, "m.lua:4: in 'ends': no such word", [&] {
        load("other").update({{"y_pred", grid}});
    }));
}

int main() {
    metrics_outlast_their_engine();
    values_outlast_their_metric();
    options_and_functions_reach_a_script();
}
