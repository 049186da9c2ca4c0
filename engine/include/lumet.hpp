// lumet.h for C++20: objects that own what they use, spans for arrays, and exceptions for failures.
//
// A Metric keeps its engine open, and a Value is a copy, so neither can dangle. An Input or an
// Option borrows its array, as a span does. The rules for threads are those of lumet.h, and get()
// gives the handle for any call that is not wrapped here.
#ifndef LUMET_HPP
#define LUMET_HPP

#include "lumet.h"

#include <cstring>
#include <functional>
#include <list>
#include <memory>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace lumet {

class Error : public std::runtime_error {
  public:
    Error(lumet_status status, const std::string &text) : runtime_error(text), status_(status) {}
    lumet_status status() const noexcept {
        return status_;
    }

  private:
    lumet_status status_;
};

// A plain char is left out, so that text is never taken for numbers.
template <class T>
concept Element = std::is_arithmetic_v<T> && sizeof(T) <= 8 && !std::is_same_v<T, char>;

template <class R>
concept Elements = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
    Element<std::ranges::range_value_t<R>>;

template <Element T> constexpr lumet_dtype dtype_of() {
    if (std::is_same_v<T, bool>)
        return LUMET_BOOL;
    if (std::is_floating_point_v<T>)
        return sizeof(T) == 4 ? LUMET_FLOAT32 : LUMET_FLOAT64;
    const int step = (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4);
    return static_cast<lumet_dtype>((std::is_signed_v<T> ? LUMET_INT8 : LUMET_UINT8) + step);
}

// A borrowed array: a vector, a span or the like, with one axis or with a shape in C order.
class View {
  public:
    template <Elements R>
    View(const R &elements) : View(elements, {static_cast<int64_t>(std::ranges::size(elements))}) {}

    template <Elements R> View(const R &elements, std::vector<int64_t> shape) {
        double count = 1; // which cannot overflow
        for (const int64_t length : shape)
            count *= static_cast<double>(length);
        if (count != static_cast<double>(std::ranges::size(elements)))
            throw Error(LUMET_ESHAPE, "the shape does not fit the array's " +
                                          std::to_string(std::ranges::size(elements)) +
                                          " elements");
        using T = std::ranges::range_value_t<R>;
        shape_ = std::make_shared<const std::vector<int64_t>>(std::move(shape));
        view_ = {const_cast<T *>(std::ranges::data(elements)), dtype_of<T>(),
                 static_cast<int>(shape_->size()), shape_->data(), nullptr};
    }

    // For strides, half floats and DLPack. Its shape and strides are borrowed too.
    View(const lumet_view &view) : view_(view) {}

    const lumet_view &get() const noexcept {
        return view_;
    }

  private:
    std::shared_ptr<const std::vector<int64_t>> shape_;
    lumet_view view_{};
};

namespace detail {

inline std::vector<const char *> pointers_to(std::span<const std::string> texts) {
    std::vector<const char *> pointers;
    for (const std::string &text : texts) {
        if (text.find('\0') != std::string::npos)
            throw Error(LUMET_EUSAGE, "a text holds a NUL character; remove it");
        pointers.push_back(text.c_str());
    }
    pointers.push_back(nullptr); // so that an empty list has an address
    return pointers;
}

// The C structs of some Inputs or Options, which must outlast them.
template <class Items> auto structs_of(const Items &items) {
    std::vector<decltype(items.begin()->get())> structs;
    for (const auto &item : items)
        structs.push_back(item.get());
    return structs;
}

} // namespace detail

// A column of a batch, as in {"y_pred", scores} or {"y_pred", {scores, {rows, classes}}}.
class Input {
  public:
    Input(std::string name, View view) : name_(std::move(name)), view_(std::move(view)) {}
    Input(std::string name, const std::vector<std::string> &texts)
        : name_(std::move(name)), texts_(detail::pointers_to(texts)),
          rows_(static_cast<int64_t>(texts.size())) {}

    lumet_input get() const noexcept {
        lumet_input input{name_.c_str(), view_.get(), nullptr, nullptr, nullptr};
        if (!texts_.empty())
            input.view.rank = 1, input.view.shape = &rows_, input.texts = texts_.data();
        return input;
    }

  private:
    std::string name_;
    View view_{lumet_view{}};
    std::vector<const char *> texts_;
    int64_t rows_ = 0;
};

// As in {"delta", 2}, {"from_logits", true}, {"average", "macro"} or {"class_weight", weights}.
class Option {
  public:
    template <Element T>
    Option(std::string name, T value)
        : name_(std::move(name)), number_(std::make_shared<T>(value)) {
        array_ = lumet_view{number_.get(), dtype_of<T>(), 0, nullptr, nullptr};
    }
    Option(std::string name, View array) : name_(std::move(name)), array_(std::move(array)) {}
    Option(std::string name, std::string text)
        : name_(std::move(name)), text_(std::make_shared<const std::string>(std::move(text))) {}
    Option(std::string name, const std::vector<std::string> &texts)
        : name_(std::move(name)), texts_(detail::pointers_to(texts)) {}

    lumet_option get() const noexcept {
        lumet_option option{};
        option.name = name_.c_str();
        option.text = text_ ? text_->c_str() : nullptr;
        option.array = array_.get();
        if (!texts_.empty())
            option.texts = texts_.data(), option.text_count = texts_.size() - 1;
        return option;
    }

  private:
    std::string name_;
    std::shared_ptr<void> number_;
    View array_{lumet_view{}};
    std::shared_ptr<const std::string> text_;
    std::vector<const char *> texts_;
};

// A result, a part of one, or an argument of a host function. Reading it as what it is not throws.
class Value {
  public:
    explicit Value(const lumet_value &original) {
        const auto memory = std::make_shared<Memory>();
        value_ = {memory, copy(&original, 1, *memory)};
    }

    // By a path, as for lumet_value_find.
    Value operator[](const std::string &path) const {
        const lumet_value *found = lumet_value_find(get(), path.c_str());
        if (!found)
            refuse("'" + path + "' names no part of the value, or more than one");
        return {*this, found};
    }

    std::vector<Value> fields() const {
        std::vector<Value> parts;
        for (const lumet_value &field : std::span(value_->fields, value_->field_count))
            parts.push_back({*this, &field});
        return parts;
    }

    std::string name() const {
        return value_->name ? value_->name : "";
    }

    double number() const {
        double only;
        if (lumet_value_numbers(get(), &only, 1) != 1)
            refuse("the value is not one number");
        return only;
    }

    // An array's, in C order.
    std::vector<double> numbers() const {
        if (value_->is_table || value_->text)
            refuse("the value is not an array");
        std::vector<double> all(lumet_value_numbers(get(), nullptr, 0));
        lumet_value_numbers(get(), all.data(), all.size());
        return all;
    }

    std::vector<int64_t> shape() const {
        return {value_->array.shape, value_->array.shape + value_->array.rank};
    }

    std::string text() const {
        if (!value_->text)
            refuse("the value is not text");
        return value_->text;
    }

    const lumet_value *get() const noexcept {
        return value_.get();
    }

  private:
    using Memory = std::vector<std::unique_ptr<std::byte[]>>;

    Value(const Value &whole, const lumet_value *part) : value_(whole.value_, part) {}

    static void *keep(const void *bytes, size_t size, Memory &memory) {
        void *kept = memory.emplace_back(std::make_unique<std::byte[]>(size)).get();
        return size ? std::memcpy(kept, bytes, size) : kept;
    }

    static const lumet_value *copy(const lumet_value *originals, size_t count, Memory &memory) {
        auto *copies =
            static_cast<lumet_value *>(keep(originals, count * sizeof *originals, memory));
        for (lumet_value &value : std::span(copies, count)) {
            for (const char **text : {&value.name, &value.text})
                if (*text)
                    *text = static_cast<const char *>(keep(*text, std::strlen(*text) + 1, memory));
            lumet_view &array = value.array;
            const size_t size = lumet_value_numbers(&value, nullptr, 0) *
                                (array.dtype == LUMET_FLOAT32 ? sizeof(float) : sizeof(double));
            array.data = keep(array.data, size, memory);
            array.shape = static_cast<const int64_t *>(
                keep(array.shape, static_cast<size_t>(array.rank) * sizeof(int64_t), memory));
            array.strides = nullptr;
            value.fields = copy(value.fields, value.field_count, memory);
        }
        return copies;
    }

    [[noreturn]] void refuse(std::string message) const {
        for (size_t i = 0; i < value_->field_count && value_->fields[i].name; i++)
            message.append(i ? ", " : "; its fields are ").append(value_->fields[i].name);
        throw Error(LUMET_EUSAGE, message);
    }

    std::shared_ptr<const lumet_value> value_;
};

// A host function. An exception that it throws becomes an error at the script's line.
using Reply = std::variant<std::monostate, double, std::vector<double>, std::string>;
using Function = std::function<Reply(const std::vector<Value> &arguments)>;

namespace detail {

struct Session {
    std::list<Function> functions; // before the engine, so that they outlast it
    std::unique_ptr<lumet_engine, void (*)(lumet_engine *)> engine{nullptr, lumet_close};

    void check(lumet_status status) const {
        if (status != LUMET_OK)
            throw Error(status, lumet_last_error(engine.get()));
    }
};

inline void call(void *function, const lumet_value *arguments, size_t count, lumet_reply *reply) {
    try {
        const Reply given =
            (*static_cast<Function *>(function))(std::vector<Value>(arguments, arguments + count));
        if (const auto *number = std::get_if<double>(&given))
            lumet_reply_number(reply, *number);
        else if (const auto *numbers = std::get_if<std::vector<double>>(&given))
            lumet_reply_array(reply, &View(*numbers).get());
        else if (const auto *text = std::get_if<std::string>(&given))
            lumet_reply_text(reply, text->c_str());
    } catch (const std::exception &failure) {
        lumet_reply_error(reply, failure.what());
    } catch (...) {
        lumet_reply_error(reply, "the host threw an exception");
    }
}

} // namespace detail

// A metric or a loss. It can be moved, and copy() makes another with the same state.
class Metric {
  public:
    void update(const std::vector<Input> &batch) {
        const auto inputs = detail::structs_of(batch);
        check(lumet_metric_update(get(), inputs.data(), inputs.size()));
    }

    // Updates a loss, writes its gradient by y_pred, and gives the batch's loss.
    template <Elements R>
    requires std::ranges::output_range<R, float>
    double derive(const std::vector<Input> &batch, R &&gradient) {
        const auto inputs = detail::structs_of(batch);
        std::vector<int64_t> shape{static_cast<int64_t>(std::ranges::size(gradient))};
        for (const lumet_input &input : inputs)
            if (std::string_view(input.name) == "y_pred")
                shape.assign(input.view.shape, input.view.shape + input.view.rank);
        const View into(gradient, shape);
        const lumet_derivative wanted{"y_pred", 1, into.get(), {}};
        double value;
        check(lumet_loss_derive(get(), inputs.data(), inputs.size(), &wanted, 1, &value));
        return value;
    }

    Value result() {
        const lumet_value *value;
        check(lumet_metric_result(get(), &value));
        return Value(*value);
    }

    double number(const std::string &path = "") {
        double value;
        check(lumet_metric_result_number(get(), path.c_str(), &value));
        return value;
    }

    std::string json() {
        const char *text;
        check(lumet_metric_result_json(get(), &text));
        return text;
    }

    void reset() {
        check(lumet_metric_reset(get()));
    }

    Metric copy() const {
        lumet_metric *twin;
        check(lumet_metric_copy(get(), &twin));
        return {metric_.get_deleter().session, twin};
    }

    void merge(const Metric &other) {
        check(lumet_metric_merge(get(), other.get()));
    }

    std::string save_bytes() {
        const void *bytes;
        size_t size;
        check(lumet_metric_save_bytes(get(), &bytes, &size));
        return {static_cast<const char *>(bytes), size};
    }

    void load_bytes(std::string_view bytes, lumet_load_mode mode = LUMET_REPLACE) {
        check(lumet_metric_load_bytes(get(), bytes.data(), bytes.size(), mode));
    }

    lumet_metric *get() const noexcept {
        return metric_.get();
    }

    // Throws unless a call of lumet.h has succeeded.
    void check(lumet_status status) const {
        metric_.get_deleter().session->check(status);
    }

  private:
    friend class Engine;

    // The session is in here so that assignment frees the old metric before its engine.
    struct Free {
        std::shared_ptr<detail::Session> session;
        void operator()(lumet_metric *metric) const noexcept {
            lumet_metric_free(metric);
        }
    };

    Metric(std::shared_ptr<detail::Session> session, lumet_metric *metric)
        : metric_(metric, Free{std::move(session)}) {}

    std::unique_ptr<lumet_metric, Free> metric_;
};

// Copies share one engine, which closes when the last of them and of its metrics has gone.
class Engine {
  public:
    explicit Engine(lumet_config config = {}) {
        config.size = sizeof config;
        session_->engine.reset(lumet_open(&config));
        if (!get())
            throw Error(LUMET_EUSAGE, lumet_last_error(nullptr));
    }

    Metric load(const std::string &name, const std::vector<Option> &options = {}) {
        return load_with(name, nullptr, options);
    }

    Metric load_source(const std::string &name, const std::string &source,
                       const std::vector<Option> &options = {}) {
        return load_with(name, source.c_str(), options);
    }

    // For require("lumet.host"). A function that captures this engine or its metrics keeps it open.
    void define(const std::string &name, Function function) {
        Function &kept = session_->functions.emplace_back(std::move(function));
        check(lumet_define_function(get(), name.c_str(), detail::call, &kept));
    }

    // `tensor` is a DLTensor, which must outlast the view.
    View from_dlpack(const void *tensor) {
        lumet_view view;
        check(lumet_view_from_dlpack(get(), tensor, &view));
        return view;
    }

    lumet_engine *get() const noexcept {
        return session_->engine.get();
    }

    // Throws unless a call of lumet.h has succeeded.
    void check(lumet_status status) const {
        session_->check(status);
    }

  private:
    Metric load_with(const std::string &name, const char *source,
                     const std::vector<Option> &given) {
        const auto options = detail::structs_of(given);
        lumet_metric *metric;
        check(lumet_metric_load_with(get(), name.c_str(), source, options.data(), options.size(),
                                     &metric));
        return {session_, metric};
    }

    std::shared_ptr<detail::Session> session_ = std::make_shared<detail::Session>();
};

} // namespace lumet

#endif
