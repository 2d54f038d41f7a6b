#include "scheduler/engine/order.h"

namespace bobbin::engine {
namespace {

bool precedes(const SortKey& a, std::uint64_t a_tie, const SortKey& b, std::uint64_t b_tie) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i]) return a[i] < b[i];
  }
  return a_tie < b_tie;
}

}  // namespace

void Order::place(Node& node, SizeMask wants, const SortKey& key, std::uint64_t tie) {
  if (node.wants_ != 0) {
    const bool alone = &node == root_ && node.left_ == nullptr && node.right_ == nullptr;
    if (alone || key == node.key_) {
      node.key_ = key;
      node.wants_ = wants;
      regather_from(&node);
      return;
    }
    remove(node);
  }
  node.key_ = key;
  node.tie_ = tie;
  node.wants_ = node.below_ = wants;
  node.up_ = node.left_ = node.right_ = nullptr;
  node.rank_ = random_ = random_ * 1664525 + 1013904223;
  Node** link = &root_;
  while (*link != nullptr) {
    Node& up = **link;
    up.below_ |= wants;
    node.up_ = &up;
    link = precedes(key, tie, up.key_, up.tie_) ? &up.left_ : &up.right_;
  }
  *link = &node;
  while (node.up_ != nullptr && node.up_->rank_ < node.rank_) rotate_up(node);
}

void Order::remove(Node& node) {
  if (node.wants_ == 0) return;
  while (node.left_ != nullptr && node.right_ != nullptr) {
    rotate_up(node.left_->rank_ > node.right_->rank_ ? *node.left_ : *node.right_);
  }
  Node* child = node.left_ != nullptr ? node.left_ : node.right_;
  link_to(node) = child;
  if (child != nullptr) child->up_ = node.up_;
  node.wants_ = 0;
  regather_from(node.up_);
}

Order::Node* Order::next(const Node& node, SizeMask sizes) {
  for (const Node* at = &node;;) {
    if (at->right_ != nullptr && (at->right_->below_ & sizes) != 0) {
      return &first_below(at->right_, sizes);
    }
    while (at->up_ != nullptr && at->up_->right_ == at) at = at->up_;
    if (at->up_ == nullptr || (at->up_->wants_ & sizes) != 0) return at->up_;
    at = at->up_;
  }
}

Order::Node*& Order::link_to(const Node& node) {
  if (node.up_ == nullptr) return root_;
  return node.up_->left_ == &node ? node.up_->left_ : node.up_->right_;
}

void Order::rotate_up(Node& node) {
  Node& up = *node.up_;
  link_to(up) = &node;
  const bool is_left = up.left_ == &node;
  Node*& inner = is_left ? node.right_ : node.left_;
  (is_left ? up.left_ : up.right_) = inner;
  if (inner != nullptr) inner->up_ = &up;
  inner = &up;
  node.up_ = up.up_;
  up.up_ = &node;
  node.below_ = up.below_;
  up.below_ = gather(up);
}

SizeMask Order::gather(const Node& node) {
  return node.wants_ | (node.left_ != nullptr ? node.left_->below_ : 0) |
         (node.right_ != nullptr ? node.right_->below_ : 0);
}

void Order::regather_from(Node* node) {
  for (; node != nullptr; node = node->up_) {
    const SizeMask below = gather(*node);
    if (below == node->below_) return;
    node->below_ = below;
  }
}

}  // namespace bobbin::engine
