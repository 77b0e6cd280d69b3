import{B as a}from"./chunk-DHU533LZ.js";export{a as ChatApp};
