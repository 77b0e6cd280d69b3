import{B as a}from"./chunk-YNKNDT3C.js";export{a as ChatApp};
