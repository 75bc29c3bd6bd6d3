export interface Receipt {
  customer: string;
  cents: number;
}

export async function fetchReceipt(orderId: number): Promise<Receipt> {
  const response = await fetch(`/api/orders/${orderId}/receipt`);
  return response.json();
}

export async function cancelOrder(orderId: number): Promise<void> {
  await fetch(`/api/orders/${orderId}`, { method: "DELETE" });
}
